import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Checkpoint, CheckpointDetail, CheckpointFailure, CheckpointList } from '../../api/schemas/checkpoint.js';
import { inOrderOfTime } from '../../text/checkpoints.js';
import { useAction } from '../data/action.js';
import { postWithoutTimeout, runPath } from '../data/client.js';
import { FETCH_ONCE, useResource, useRunResource } from '../data/resource.js';
import { formatCount, plural } from '../format.js';
import { formatSize } from '../../text/size.js';
import type { SectionProps } from '../run/section-props.js';
import { Badge } from '../ui/badge.js';
import { ResourceCard } from '../ui/card.js';
import { ErrorText, Loaded } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { PathList } from './path-list.js';
import { RestoreDialog, type RestoreOutcome, RestoreResult } from './restore.js';

const SHOWN_AT_FIRST = 5;

function describeTrigger({ trigger, reason, by }: Pick<Checkpoint, 'trigger' | 'reason' | 'by'>): string {
  if (trigger === 'risk') return `Before a risky step${reason ? `: ${reason}` : ''}`;
  return reason ?? (trigger === 'request' ? `Asked for by ${by}` : 'Before the workspace is removed');
}

function FailedRow({ failure }: { failure: CheckpointFailure }): JSX.Element {
  return (
    <li>
      <Badge is="failed" label="Not taken" /> <bdi>{describeTrigger({ ...failure, reason: null })}</bdi>
      <div class="muted small">
        <Ago at={failure.at} /> · <bdi>{failure.message}</bdi>
      </div>
    </li>
  );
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
    <li id={`checkpoint-${id}`}>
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
  // A restore is kept here, since a newer checkpoint can push its row out of the list.
  const [restoring, setRestoring] = useState<number>();
  const [outcome, setOutcome] = useState<RestoreOutcome>();
  const [all, setAll] = useState(false);
  const takeOne = (): Promise<void> => postWithoutTimeout(listPath).then(resource.reload);
  const take = canWrite && resource.data?.obstacle === null && (
    <button class="button" aria-disabled={busy} onClick={() => act(takeOne)}>
      {busy ? 'Taking…' : 'Take a checkpoint'}
    </button>
  );

  const pathOf = (id: number): string => runPath(run.run_id, `/checkpoints/${id}`);
  const askToRestore = (id: number): void => {
    setOutcome(undefined);
    setRestoring(id);
  };

  const row = (checkpoint: Checkpoint | CheckpointFailure): JSX.Element => {
    if (!('id' in checkpoint)) return <FailedRow key={checkpoint.at} failure={checkpoint} />;
    const { id, restorable } = checkpoint;
    const path = pathOf(id);
    return (
      <Row key={id} checkpoint={checkpoint} path={path}>
        {canWrite && (
          <a class="button" href={`${path}/archive`} download aria-label={`Download checkpoint ${id}`}>
            Download
          </a>
        )}
        {canWrite && restorable && (
          <button class="button" aria-label={`Restore checkpoint ${id}`} onClick={() => askToRestore(id)}>
            Restore
          </button>
        )}
      </Row>
    );
  };

  const list = (data: CheckpointList): JSX.Element => {
    const entries = inOrderOfTime(data);
    return (
      <div class="stack">
        {error && <ErrorText error={error} />}
        {outcome && restoring === undefined && <RestoreResult outcome={outcome} />}
        {entries.length === 0 ? (
          <p class="muted">No checkpoint has been taken.</p>
        ) : (
          <ol class="checkpoints divided">
            {entries
              .slice(all ? 0 : -SHOWN_AT_FIRST)
              .reverse()
              .map(row)}
          </ol>
        )}
        {!all && entries.length > SHOWN_AT_FIRST && (
          <button class="button" onClick={() => setAll(true)}>
            Show all {entries.length}
          </button>
        )}
        {data.obstacle && data.checkpoints.length > 0 && (
          <p class="muted small">None can be restored. {data.obstacle}</p>
        )}
      </div>
    );
  };

  return (
    <>
      <ResourceCard title="Checkpoints" aside={take} resource={resource} what="the checkpoints">
        {list}
      </ResourceCard>
      {restoring !== undefined && (
        <RestoreDialog
          id={restoring}
          path={pathOf(restoring)}
          running={run.state === 'running'}
          onOutcome={setOutcome}
          onClose={() => setRestoring(undefined)}
        />
      )}
    </>
  );
}

/** Only a run under a contract has checkpoints. */
export function Checkpoints(props: SectionProps): JSX.Element | null {
  return props.run.verdict === null ? null : <CheckpointsCard {...props} />;
}
