import { type Static, Type } from 'typebox';
import type { RunEvent } from '../../runs/store/events.js';
import type { Execution } from '../../runs/store/execution.js';
import type { Checkpoint as Stored } from '../../workspaces/checkpoints/store.js';
import { CHANGES, MAX_LISTED_PATHS, TRIGGERS } from '../../workspaces/checkpoints/summary.js';
import { OMISSIONS } from '../../workspaces/checkpoints/tree.js';
import { Described, Nullable, OneOf, Time } from './builders.js';

const Count = (description: string): ReturnType<typeof Type.Integer> => Type.Integer({ description });
const TRUNCATED = { description: `The first ${MAX_LISTED_PATHS}, with secrets masked.` };

const Checkpoint = Type.Object({
  id: Type.Integer(),
  execution_id: Type.String(),
  at: Time,
  trigger: OneOf(TRIGGERS),
  reason: Nullable(Type.String()),
  by: Nullable(Type.String()),
  files: Count('Files and links that it covers.'),
  bytes: Count('Their size.'),
  added: Count('Paths that are new since the checkpoint before it.'),
  modified: Count('Paths whose content, mode or kind changed.'),
  deleted: Count('Paths that went.'),
  omitted: Count('Paths that it leaves out, each with all that is under it.'),
  stored_bytes: Count('What it added to the store.'),
  duration_ms: Type.Integer(),
  restorable: Type.Boolean({ description: 'Whether its workspace can be reached now.' }),
});

const MAX_LISTED_FAILURES = 50;
const Omissions = Type.Array(Type.Object({ path: Type.String(), why: OneOf(OMISSIONS) }), TRUNCATED);

const CheckpointFailure = Type.Object({
  execution_id: Type.String(),
  at: Time,
  trigger: OneOf(TRIGGERS),
  by: Nullable(Type.String()),
  message: Type.String(),
});

export const CheckpointList = Described('Oldest first.', {
  checkpoints: Type.Array(Checkpoint),
  failures: Type.Array(CheckpointFailure, { description: `The last ${MAX_LISTED_FAILURES} that could not be taken.` }),
  obstacle: Nullable(Type.String({ description: 'Why no checkpoint can be taken now.' })),
});

export const CheckpointDetail = Described('The checkpoint.', {
  ...Checkpoint.properties,
  changes: Type.Array(Type.Object({ path: Type.String(), change: OneOf(CHANGES) }), TRUNCATED),
  omissions: Omissions,
});

export const Restore = Described('What was done.', {
  restored: Type.Integer(),
  undo: Count('The checkpoint that was taken first. Restore it to undo this.'),
  written: Count('Files, links and folders to put back.'),
  removed: Count('Those made since, to remove.'),
  left_count: Count('Paths that still differ from the checkpoint.'),
  left: Type.Array(
    Type.Object({
      path: Type.String(),
      why: OneOf([...OMISSIONS, 'failed']),
      missing: Type.Boolean({ description: 'True if the checkpoint left it out, and it is gone.' }),
    }),
    TRUNCATED,
  ),
  missing_count: Count('Those of them that are gone, because the checkpoint left them out.'),
  uncovered_count: Count('Paths that the checkpoint left out and that are still there. What they hold may differ.'),
  uncovered: Omissions,
});

export type Checkpoint = Static<typeof Checkpoint>;
export type CheckpointFailure = Static<typeof CheckpointFailure>;
export type CheckpointList = Static<typeof CheckpointList>;
export type CheckpointDetail = Static<typeof CheckpointDetail>;
export type Restore = Static<typeof Restore>;

export function checkpointView(
  { id, at, summary }: Stored,
  execution: Execution,
  restorable: boolean,
): CheckpointDetail {
  return { id, execution_id: execution.execution_id, at: new Date(at).toISOString(), ...summary, restorable };
}

/** The checkpoints that failed, which only the events record. */
export function checkpointFailures(events: RunEvent[]): CheckpointFailure[] {
  return events
    .filter((event) => event.type === 'checkpoint_failed')
    .slice(-MAX_LISTED_FAILURES)
    .map(({ execution_id, at, detail: { trigger, by = null, message } }) => ({
      execution_id,
      at: new Date(at).toISOString(),
      trigger,
      by,
      message,
    }));
}
