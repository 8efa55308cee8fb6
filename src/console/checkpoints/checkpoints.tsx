import './checkpoints.css';
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type {
  Checkpoint,
  CheckpointDetail,
  CheckpointList,
  Restore as Restored,
} from '../../api/schemas/checkpoint.js';
import { useAction } from '../data/action.js';
import { runPath } from '../data/client.js';
import { useResource } from '../data/resource.js';
import { formatBytes, formatCount, plural } from '../format.js';
import type { SectionProps } from '../run/section.js';
import { Card } from '../ui/card.js';
import { Loaded } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { Paths } from './paths.js';
import { post, Restore, RestoreResult } from './restore.js';

const SHOWN_AT_FIRST = 5;

function occasionOf({ trigger, reason, by }: Checkpoint): string {
  if (trigger === 'risk') return `Before a risky step: ${reason}`;
  return reason ?? `Asked for by ${by}`;
}

function Contents({ path }: { path: string }): JSX.Element {
  const resource = useResource<CheckpointDetail>(path, { changedBy: () => false, poll: () => Infinity });
  return (
    <Loaded resource={resource} what="the checkpoint">
      {({ changes, omissions, added, modified, deleted, omitted }) => (
        <>
          <Paths
            title="Changes"
            paths={changes.map(({ change, path }) => [change, path])}
            total={added + modified + deleted}
          />
          <Paths title="Left out" paths={omissions.map(({ why, path }) => [why, path])} total={omitted} />
        </>
      )}
    </Loaded>
  );
}

function Row({
  checkpoint,
  path,
  children,
}: {
  checkpoint: Checkpoint;
  path: string;
  children: ComponentChildren;
}): JSX.Element {
  const { id, at, files, bytes, added, modified, deleted, omitted } = checkpoint;
  const [open, setOpen] = useState(false);
  const counts = Object.entries({ added, modified, deleted, 'left out': omitted })
    .filter(([, count]) => count > 0)
    .map(([word, count]) => `${formatCount(count)} ${word}`);
  return (
    <li>
      <div class="checkpoint-head">
        <div>
          <strong>Checkpoint {id}</strong> <bdi>{occasionOf(checkpoint)}</bdi>
          <div class="muted small">
            <Ago at={at} /> · {plural(files, 'file')}, {formatBytes(bytes)}
            {counts.length === 0 && ' · no changes'}
          </div>
        </div>
        <div class="actions">{children}</div>
      </div>
      {counts.length > 0 && (
        <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
          <summary class="small">{counts.join(', ')}</summary>
          {open && <Contents path={path} />}
        </details>
      )}
    </li>
  );
}

function Section({ run, canWrite }: Pick<SectionProps, 'run' | 'canWrite'>): JSX.Element {
  const listPath = runPath(run.run_id, '/checkpoints', run.execution_id);
  const resource = useResource<CheckpointList>(listPath, { changedBy: ({ run_id }) => run_id === run.run_id });
  const { busy, error, run: act } = useAction();
  const [restored, setRestored] = useState<Restored>();
  const [all, setAll] = useState(false);
  const take = canWrite && resource.data?.obstacle === null && (
    <button class="button" aria-disabled={busy} onClick={() => act(() => post(listPath).then(resource.reload))}>
      {busy ? 'Taking…' : 'Take a checkpoint'}
    </button>
  );

  const row = (checkpoint: Checkpoint): JSX.Element => {
    const { id, restorable } = checkpoint;
    const path = runPath(run.run_id, `/checkpoints/${id}`);
    return (
      <Row key={id} checkpoint={checkpoint} path={path}>
        {canWrite && (
          <a class="button" href={`${path}/archive`} download aria-label={`Download checkpoint ${id}`}>
            Download
          </a>
        )}
        {canWrite && restorable && (
          <Restore id={id} path={path} running={run.state === 'running'} onRestored={setRestored} />
        )}
      </Row>
    );
  };

  return (
    <Card title="Checkpoints" aside={take}>
      <Loaded resource={resource} what="the checkpoints">
        {({ checkpoints, obstacle }) => (
          <div class="stack">
            {error && (
              <p class="error" role="alert">
                {error}
              </p>
            )}
            {restored && <RestoreResult {...restored} />}
            {checkpoints.length === 0 ? (
              <p class="muted">No checkpoint has been taken.</p>
            ) : (
              <ol class="checkpoints">
                {checkpoints
                  .slice(all ? 0 : -SHOWN_AT_FIRST)
                  .reverse()
                  .map(row)}
              </ol>
            )}
            {!all && checkpoints.length > SHOWN_AT_FIRST && (
              <button class="button" onClick={() => setAll(true)}>
                Show all {checkpoints.length}
              </button>
            )}
            {obstacle && checkpoints.length > 0 && <p class="muted small">None can be restored. {obstacle}</p>}
          </div>
        )}
      </Loaded>
    </Card>
  );
}

/** Only a run under a contract has checkpoints. */
export function Checkpoints(props: Pick<SectionProps, 'run' | 'canWrite'>): JSX.Element | null {
  return props.run.verdict === null ? null : <Section {...props} />;
}
