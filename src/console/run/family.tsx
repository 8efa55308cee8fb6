import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Run } from '../../api/schemas/run.js';
import { Badge } from '../contract/badges.js';
import { runPath } from '../data/client.js';
import { useResource } from '../data/resource.js';
import { Link, runAddress } from '../router.js';
import { Card } from '../ui/card.js';
import { RunStatus, titleOf } from '../ui/run-status.js';
import type { SectionProps } from './section.js';

/** Each one costs a request. */
const AT_A_TIME = 10;

function Relative({ id }: { id: string }): JSX.Element {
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
        <Link href={runAddress(id)}>
          <bdi>{run ? titleOf(run) : id}</bdi>
          {run && (run.outcome && run.verdict ? <Badge is={run.verdict} /> : <RunStatus run={run} />)}
        </Link>
      )}
    </li>
  );
}

function Relatives({ title, ids }: { title: string; ids: string[] }): JSX.Element | null {
  const [shown, setShown] = useState(AT_A_TIME);
  if (ids.length === 0) return null;
  const more = ids.length > shown && (
    <button class="button" onClick={() => setShown(shown + AT_A_TIME)}>
      Show more of {ids.length}
    </button>
  );
  return (
    <Card title={title} aside={more} flush>
      <ul class="executions">
        {ids.slice(0, shown).map((id) => (
          <Relative key={id} id={id} />
        ))}
      </ul>
    </Card>
  );
}

export function Family({ run }: SectionProps): JSX.Element {
  return (
    <>
      <Relatives title="Parent" ids={run.parent_run_id ? [run.parent_run_id] : []} />
      <Relatives title="Children" ids={run.children} />
    </>
  );
}
