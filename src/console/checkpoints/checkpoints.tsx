import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Checkpoint, CheckpointDetail, CheckpointList, Restore } from '../../api/schemas/checkpoint.js';
import { useAction } from '../data/action.js';
import { postWithoutTimeout, runPath } from '../data/client.js';
import { FETCH_ONCE, useResource, useRunResource } from '../data/resource.js';
import { formatCount, plural } from '../format.js';
import { formatSize } from '../../text/size.js';
import type { SectionProps } from '../run/section-props.js';
import { ResourceCard } from '../ui/card.js';
import { ErrorText, Loaded } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { PathList } from './path-list.js';
import { RestoreButton, RestoreResult } from './restore.js';

const SHOWN_AT_FIRST = 5;

function describeTrigger({ trigger, reason, by }: Checkpoint): string {
  if (trigger === 'risk') return `Before a risky step: ${reason}`;
  return reason ?? `Asked for by ${by}`;
}

function Contents({ path }: { path: string }): JSX.Element {
  const resource = useResource<CheckpointDetail>(path, FETCH_ONCE);
  return (
    <Loaded resource={resource} what="the checkpoint">
      {({ changes, omissions, added, modified, deleted, omitted }) => (
        <>
          <PathList
            title="Changes"
            paths={changes.map(({ change, path }) => ({ why: change, path }))}
            total={added + modified + deleted}
          />
          <PathList title="Left out" paths={omissions} total={omitted} />
        </>
      )}
    </Loaded>
  );
}

type RowProps = { checkpoint: Checkpoint; path: string; children: ComponentChildren };

function Row({ checkpoint, path, children }: RowProps): JSX.Element {
  const { id, at, files, bytes, added, modified, deleted, omitted } = checkpoint;
  const [open, setOpen] = useState(false);
  const counts = Object.entries({ added, modified, deleted, 'left out': omitted })
    .filter(([, count]) => count > 0)
    .map(([word, count]) => `${formatCount(count)} ${word}`);
  return (
    <li>
      <div class="spread">
        <div>
          <strong>Checkpoint {id}</strong> <bdi>{describeTrigger(checkpoint)}</bdi>
          <div class="muted small">
            <Ago at={at} /> · {plural(files, 'file')}, {formatSize(bytes)}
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

function CheckpointsCard({ run, canWrite }: SectionProps): JSX.Element {
  const listPath = runPath(run.run_id, '/checkpoints', run.execution_id);
  const resource = useRunResource<CheckpointList>(run, '/checkpoints');
  const { busy, error, run: act } = useAction();
  const [restored, setRestored] = useState<Restore>();
  const [all, setAll] = useState(false);
  const takeOne = (): Promise<void> => postWithoutTimeout(listPath).then(resource.reload);
  const take = canWrite && resource.data?.obstacle === null && (
    <button class="button" aria-disabled={busy} onClick={() => act(takeOne)}>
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
          <RestoreButton id={id} path={path} running={run.state === 'running'} onRestored={setRestored} />
        )}
      </Row>
    );
  };

  return (
    <ResourceCard title="Checkpoints" aside={take} resource={resource} what="the checkpoints">
      {({ checkpoints, obstacle }) => (
        <div class="stack">
          {error && <ErrorText error={error} />}
          {restored && <RestoreResult {...restored} />}
          {checkpoints.length === 0 ? (
            <p class="muted">No checkpoint has been taken.</p>
          ) : (
            <ol class="checkpoints divided">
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
    </ResourceCard>
  );
}

/** Only a run under a contract has checkpoints. */
export function Checkpoints(props: SectionProps): JSX.Element | null {
  return props.run.verdict === null ? null : <CheckpointsCard {...props} />;
}
