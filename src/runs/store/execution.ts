import { createHash } from 'node:crypto';
import type { Sidecar } from '../../warp/dispatch.js';

export const STATES = ['queued', 'starting', 'running', 'reporting', 'finished'] as const;
export const OUTCOMES = ['completed', 'failed', 'cancelled', 'timed_out'] as const;
export const VERDICTS = ['pending', 'passed', 'blocked', 'waived'] as const;
export const REPORT_STATES = ['pending', 'sent', 'rejected', 'abandoned', 'superseded'] as const;
export const STOP_REASONS = [
  'cancel',
  'cancelled_at_warp',
  'superseded',
  'timeout',
  'idle',
  'budget',
  'disk_full',
] as const;
export const FAILURE_REASONS = [
  'image_pull',
  'sidecar_prep',
  'unschedulable',
  'container_create',
  'container_start',
  'container_exit',
  'container_oom',
  'container_lost',
  'container_evicted',
  'container_deleted',
  'container_stopped',
  'container_stuck',
  'disk_full',
  'timeout',
  'restored',
  'secrets_lost',
] as const;

export type State = (typeof STATES)[number];
export type Outcome = (typeof OUTCOMES)[number];
export type Verdict = (typeof VERDICTS)[number];
export type StopReason = (typeof STOP_REASONS)[number];

export interface Failure {
  reason: (typeof FAILURE_REASONS)[number];
  message: string;
  hint: string;
}

/** What a dispatch asked for, without its secrets. */
export interface Spec {
  image: string;
  sidecars: Sidecar[];
  server_url: string;
  /** The environment at Warp. Version 0.1.0 did not store it. */
  environment_id?: string;
  memory?: number;
  cpus?: number;
  /** The time that the run's own flags need between SIGTERM and SIGKILL. */
  grace: number;
  env_names: string[];
  metadata: Record<string, string>;
}

/** An image as it was launched. An execution lists its task image, and then each sidecar's. */
export interface UsedImage {
  image: string;
  id: string;
  /** The registry could not be asked, so the cached image was used. */
  unchecked: boolean;
}

/** A row of `executions`. Times are Unix milliseconds. */
export interface Execution {
  key: number;
  run_id: string;
  execution_id: string;
  /** 0 once a newer execution of the run has been accepted. */
  latest: 0 | 1;
  state: State;
  outcome: Outcome | null;
  verdict: Verdict | null;
  title: string;
  worker_id: string | null;
  owner: string | null;
  parent_run_id: string | null;
  spec: Spec;
  images: UsedImage[] | null;
  /** Set before the sandbox is sent its script, and cleared when it has been removed. */
  sandbox: string | null;
  /** The name of a workspace that outlives its sandbox, until it is removed. */
  workspace: string | null;
  /** The name of the prebuild that its sandbox came from. */
  prebuild: string | null;
  launch_attempts: number;
  /** The image's own ENTRYPOINT ran the agent. */
  wrapped: 0 | 1;
  deadline_at: number | null;
  stop_reason: StopReason | null;
  stop_at: number | null;
  stop_forced: 0 | 1;
  /** When SIGKILL is due. Set before SIGTERM is sent. */
  kill_at: number | null;
  term_sent: 0 | 1;
  /** The sandbox's exit code says whether it was sent SIGTERM. One that version 0.1.0 launched does not. */
  shows_sigterm: 0 | 1;
  exit_code: number | null;
  failure: Failure | null;
  report_state: (typeof REPORT_STATES)[number];
  report_attempts: number;
  report_via: 'cli' | 'http' | null;
  report_error: string | null;
  warp_state: string | null;
  warp_link: string | null;
  /** When Warp began to show the turn as finished or interrupted. */
  warp_finished_at: number | null;
  accepted_at: number;
  starting_at: number | null;
  running_at: number | null;
  /** When the execution ended. For an exit while the runtime was down, that is before the `ended` event. */
  reporting_at: number | null;
  finished_at: number | null;
}

export type ExecutionRef = Pick<Execution, 'key' | 'run_id' | 'execution_id' | 'state'>;
export type Ending = Pick<Execution, 'outcome' | 'exit_code' | 'failure'>;

type JsonColumn = 'spec' | 'images' | 'failure';
export type ExecutionRow = Omit<Execution, JsonColumn> & Record<JsonColumn, string | null>;

export function executionFromRow(row: ExecutionRow): Execution {
  const parse = (json: string | null): unknown => json && JSON.parse(json);
  return { ...row, spec: parse(row.spec), images: parse(row.images), failure: parse(row.failure) } as Execution;
}

/** A hash that identifies an execution inside its sandbox. It is the same in every copy of the database. */
export function tagOf({ run_id, execution_id, accepted_at }: Execution): string {
  return createHash('sha256')
    .update(`${run_id}\0${execution_id || `\0${accepted_at}`}`)
    .digest('hex')
    .slice(0, 24);
}

/** The fields that each line of the server's log about an execution carries. */
export function idsOf({ run_id, execution_id }: { run_id: string; execution_id: string }): object {
  return { run_id, execution_id };
}
