import type { JSX } from 'preact';
import { useResource } from '../data/resource.js';
import { type RunList, RunTable } from '../list/run-table.js';
import { Link, type PageProps, useTitle } from '../router.js';
import { Card } from '../ui/card.js';
import { Loaded, Notice } from '../ui/states.js';
import { ConnectWorker } from './connect-worker.js';
import { Tiles } from './tiles.js';
import { Trends } from './trends.js';

function LatestRuns(): JSX.Element {
  const list = useResource<RunList>('/v1/runs?limit=8');
  return (
    <Card title="Latest runs" aside={<Link href="/runs">All runs</Link>} flush>
      <Loaded resource={list} what="the runs">
        {({ runs }) => <RunTable runs={runs} />}
      </Loaded>
    </Card>
  );
}

export function OverviewPage({ status, query }: PageProps): JSX.Element {
  useTitle('Overview');
  const { queued, starting, running, reporting, finished, strays, engine } = status;
  return (
    <>
      <div class="heading">
        <h1>Overview</h1>
        <span class="muted small">Version {status.version}</span>
      </div>
      <Tiles status={status} />
      {engine.warnings.length > 0 && (
        <Notice tone="warning" title="About this engine">
          {engine.warnings.map((warning) => (
            <p key={warning}>{warning}</p>
          ))}
        </Notice>
      )}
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
