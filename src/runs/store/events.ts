import type { Execution, ExecutionRef, Failure, StopReason } from './execution.js';

type NoDetail = object;
type ReportDetail = { result: Execution['report_state']; via?: Execution['report_via']; cause?: string };

/**
 * Each type of event, with its detail. Both are stored and public. A feature adds its own types from its own folder,
 * with `declare module`.
 */
export interface EventDetails {
  accepted: { by: string };
  superseded: { by_execution_id: string };
  admitted: NoDetail;
  image_pulled: { image: string; id: string };
  image_unchecked: { image: string; cause: string };
  waiting_for_room: { cause: string };
  launch_retried: { reason: Failure['reason'] };
  sandbox_assigned: { sandbox: string; standby: boolean };
  sandbox_adopted: { sandbox: string };
  sandbox_discarded: { sandbox: string };
  variables_left_out: { names: string[] };
  launched: NoDetail;
  warp_state: { warp_state: string };
  filled_disk: { bytes: number; free_bytes: number };
  gave_up: { cause: string };
  stop_requested: { reason: StopReason; force: boolean; by?: string };
  signalled: { signal: 'SIGTERM' | 'SIGKILL' };
  ended: Pick<Execution, 'outcome' | 'exit_code'> & { reason?: Failure['reason'] };
  log_unreadable: { cause: string };
  report_failed: ReportDetail;
  reported: ReportDetail;
  finished: Pick<Execution, 'outcome'>;
}

export type EventType = keyof EventDetails;

/** An event as it is passed to `Executions`, with its detail beside its type. */
export type NewEvent<Type extends EventType = EventType> = { [T in Type]: { type: T } & EventDetails[T] }[Type];

/** An event as it is stored. Its `state` is the execution's state after the event. */
export type RunEvent<Type extends EventType = EventType> = {
  [T in Type]: ExecutionRef & { id: number; at: number; type: T; detail: EventDetails[T] };
}[Type];
