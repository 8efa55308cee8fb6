import type { JSX } from 'preact';
import { useResource } from '../data/resource.js';
import { type RunList, RunTable } from '../list/run-table.js';
import { Link, type PageProps, useTitle } from '../router.js';
import { ResourceCard } from '../ui/card.js';
import { Notice } from '../ui/states.js';
import { ConnectWorker } from './connect-worker.js';
import { Tiles } from './tiles.js';
import { Trends } from './trends.js';

function LatestRuns(): JSX.Element {
  const list = useResource<RunList>('/v1/runs?limit=8');
  return (
    <ResourceCard title="Latest runs" aside={<Link href="/runs">All runs</Link>} flush resource={list} what="the runs">
      {({ runs }) => <RunTable runs={runs} />}
    </ResourceCard>
  );
}

export function OverviewPage({ status, query }: PageProps): JSX.Element {
  useTitle('Overview');
  const { queued, starting, running, reporting, finished, strays, engine } = status;
  return (
    <>
      <div class="heading inline">
        <h1>Overview</h1>
        <span class="muted small">Version {status.version}</span>
      </div>
      <Tiles status={status} />
      {engine.warnings.length > 0 && <Notice tone="warning" title="About this engine" paragraphs={engine.warnings} />}
      {strays.length > 0 && (
        <Notice tone="warning" title="Sandboxes that the database does not know">
          They are left alone: {strays.join(', ')}
        </Notice>
      )}
      {queued + starting + running + reporting + finished === 0 ? (
        <ConnectWorker />
      ) : (
        <>
          <Trends asked={query.get('range')} />
          <LatestRuns />
        </>
      )}
    </>
  );
}
