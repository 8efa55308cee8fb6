import { type Static, Type } from 'typebox';
import type { Images } from '../../runs/sandboxes/images.js';
import type { EventType, RunEvent } from '../../runs/store/events.js';
import {
  type Execution,
  FAILURE_REASONS,
  OUTCOMES,
  REPORT_STATES,
  STATES,
  STOP_REASONS,
  VERDICTS,
} from '../../runs/store/execution.js';
import type { Context } from '../context.js';
import { Described, Nullable, OneOf, Time } from './builders.js';

export const Run = Type.Object(
  {
    run_id: Type.String(),
    execution_id: Type.String(),
    title: Type.String(),
    worker_id: Nullable(Type.String()),
    owner: Nullable(Type.String(), 'Such as `team:7`. Only the raw payload has it.'),
    parent_run_id: Nullable(Type.String(), 'The run that started this one.'),
    metadata: Type.Unsafe<Record<string, string>>({
      type: 'object',
      additionalProperties: { type: 'string' },
      description: 'The `WARP_METADATA_<KEY>` variables, with their keys in lower case.',
    }),
    state: OneOf(STATES),
    queue_position: Nullable(Type.Integer(), 'While queued. 1 is next.'),
    outcome: Nullable(OneOf(OUTCOMES)),
    exit_code: Nullable(Type.Integer()),
    failure: Nullable(Type.Object({ reason: OneOf(FAILURE_REASONS), message: Type.String(), hint: Type.String() })),
    stop_reason: Nullable(OneOf(STOP_REASONS), 'Why the runtime was asked, or decided, to stop it.'),
    report: Type.Object({
      state: OneOf(REPORT_STATES),
      attempts: Type.Integer(),
      via: Nullable(OneOf(['cli', 'http'])),
      error: Nullable(Type.String(), 'Why the last attempt failed.'),
    }),
    verdict: Nullable(OneOf(VERDICTS), 'Null with no contract.'),
    images: Type.Array(
      Type.Object({
        image: Type.String(),
        id: Nullable(Type.String(), 'The id that ran.'),
        mount_path: Nullable(Type.String(), 'Null for the task image.'),
        read_write: Type.Boolean(),
        unchecked: Type.Boolean({ description: 'The registry was unavailable, so the cached image ran.' }),
        pull: Nullable(Type.Object({ done_bytes: Type.Integer(), total_bytes: Type.Integer() }), 'While it is pulled.'),
      }),
      { description: 'The task image, then each sidecar.' },
    ),
    environment_id: Nullable(Type.String(), "The run's environment at Warp."),
    prebuild: Nullable(Type.String(), 'The name of the prebuild that it started from.'),
    env_names: Type.Array(Type.String()),
    sandbox: Nullable(Type.String(), "The sandbox's name on the engine, until it is removed."),
    warp: Described('What Warp showed when it was last asked.', {
      state: Nullable(Type.String()),
      link: Nullable(Type.String()),
    }),
    log_bytes: Type.Integer({ description: 'All output so far, including any that was dropped.' }),
    last_output_at: Nullable(Time),
    deadline_at: Nullable(Time),
    queued_at: Time,
    starting_at: Nullable(Time),
    running_at: Nullable(Time),
    reporting_at: Nullable(Time),
    finished_at: Nullable(Time),
  },
  { $id: 'Run', description: 'One execution of a run.' },
);
export type Run = Static<typeof Run>;

export const Event = Type.Object(
  {
    id: Type.Integer(),
    at: Time,
    run_id: Type.String(),
    execution_id: Type.String(),
    type: Type.Unsafe<EventType>(Type.String()),
    state: OneOf(STATES, "The execution's state after the event."),
    detail: Type.Object({}, { additionalProperties: true }),
  },
  { $id: 'Event' },
);
export type Event = Static<typeof Event>;

const time = (at: number | null): string | null => (at === null ? null : new Date(at).toISOString());

export function eventView({ id, at, run_id, execution_id, type, state, detail }: RunEvent): Event {
  return { id, at: new Date(at).toISOString(), run_id, execution_id, type, state, detail };
}

function imageViews({ spec, images: used, state }: Execution, images: Images): Run['images'] {
  return [{ image: spec.image, mount_path: null, read_write: false }, ...spec.sidecars].map((asked, index) => {
    const progress = state === 'starting' ? images.progress(asked.image) : undefined;
    const pull = progress ? { done_bytes: progress.done, total_bytes: progress.total } : null;
    return { ...asked, id: null, unchecked: false, ...used?.[index], pull };
  });
}

export function runViews(executions: Execution[], { history, images, logs }: Context): Run[] {
  const positions = history.queuePositions(executions);
  return executions.map((execution) => {
    const log = logs.state(execution.key);
    return {
      run_id: execution.run_id,
      execution_id: execution.execution_id,
      title: execution.title,
      worker_id: execution.worker_id,
      owner: execution.owner,
      parent_run_id: execution.parent_run_id,
      metadata: execution.spec.metadata,
      state: execution.state,
      queue_position: positions.get(execution.key) ?? null,
      outcome: execution.outcome,
      exit_code: execution.exit_code,
      failure: execution.failure,
      stop_reason: execution.stop_reason,
      report: {
        state: execution.report_state,
        attempts: execution.report_attempts,
        via: execution.report_via,
        error: execution.report_error,
      },
      verdict: execution.verdict,
      images: imageViews(execution, images),
      environment_id: execution.spec.environment_id ?? null,
      prebuild: execution.prebuild,
      env_names: execution.spec.env_names,
      sandbox: execution.sandbox,
      warp: { state: execution.warp_state, link: execution.warp_link },
      log_bytes: log.length,
      last_output_at: time(log.last_output_at),
      deadline_at: time(execution.deadline_at),
      queued_at: new Date(execution.accepted_at).toISOString(),
      starting_at: time(execution.starting_at),
      running_at: time(execution.running_at),
      reporting_at: time(execution.reporting_at),
      finished_at: time(execution.finished_at),
    };
  });
}
