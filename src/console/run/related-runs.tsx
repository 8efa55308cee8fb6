import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Run } from '../../api/schemas/run.js';
import { runPath } from '../data/client.js';
import { useResource } from '../data/resource.js';
import { Link, runUrl } from '../router.js';
import { Badge } from '../ui/badge.js';
import { Card } from '../ui/card.js';
import { RunStatus, titleOf } from '../ui/run-status.js';
import type { SectionProps } from './section-props.js';

/** Each run that is shown costs a request. */
const PAGE_SIZE = 10;

function RunLink({ id }: { id: string }): JSX.Element {
  const { data: run, error } = useResource<Run>(runPath(id), {
    changedBy: ({ run_id }) => run_id === id,
    poll: () => Infinity,
  });
  return (
    <li>
      {error?.status === 404 ? (
        <div>
          <code>{id}</code>
          <span class="muted small number">Not on this server</span>
        </div>
      ) : (
        <Link class="clickable" href={runUrl(id)}>
          <bdi>{run ? titleOf(run) : id}</bdi>
          {run && (run.outcome && run.verdict ? <Badge is={run.verdict} /> : <RunStatus run={run} />)}
        </Link>
      )}
    </li>
  );
}

function RunLinks({ title, ids }: { title: string; ids: string[] }): JSX.Element | null {
  const [shown, setShown] = useState(PAGE_SIZE);
  if (ids.length === 0) return null;
  const more = ids.length > shown && (
    <button class="button" onClick={() => setShown(shown + PAGE_SIZE)}>
      Show more of {ids.length}
    </button>
  );
  return (
    <Card title={title} aside={more} flush>
      <ul class="link-list divided">
        {ids.slice(0, shown).map((id) => (
          <RunLink key={id} id={id} />
        ))}
      </ul>
    </Card>
  );
}

export function RelatedRuns({ run }: SectionProps): JSX.Element {
  return (
    <>
      <RunLinks title="Parent" ids={run.parent_run_id ? [run.parent_run_id] : []} />
      <RunLinks title="Children" ids={run.children} />
    </>
  );
}
