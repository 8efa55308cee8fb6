import type { Settings } from '../../../config/settings.js';
import type { Execution, Verdict } from '../../../runs/store/execution.js';
import type { Contract } from '../../contract.js';

/** How an agent ends a turn: with a status and a summary. */
export interface Handoff {
  status: 'success' | 'failure';
  /** Masked. */
  summary: string;
  /** The agent's own finish-task, the run's state at Warp, or the runtime on the agent's behalf. */
  source: 'finish_task' | 'warp' | 'runtime';
}

export type ReachedVerdict = Exclude<Verdict, 'pending'>;

/**
 * What the gate remembers of an execution. A turn is the agent's work from one prompt to its stop.
 * This is stored as JSON, so a field cannot be renamed without a migration.
 */
export interface GateState {
  readonly turn: number;
  /** The agent has stopped, so whatever it does next begins a new turn. */
  readonly turnEnded: boolean;
  readonly turnEndedAt?: number;
  readonly refusals: number;
  /** How many of this turn's stops only waited for background work. */
  readonly pauses?: number;
  /** The agent's last action was a stop that waits for background work. */
  readonly paused?: boolean;
  /** When a harness's hook was last answered, or the gate last judged a turn that had fallen silent. */
  readonly quietSince?: number;
  /** How long the run asked to wait for a follow-up. */
  readonly idleWindow?: number;
  /** This turn's handoff. */
  readonly handoff?: Handoff;
  /** A finish-task that was allowed to run, and is not yet known to have succeeded. */
  readonly proposed?: Handoff;
  /** The kinds of hook that have fired: `claude`, `codex` or `warp`. */
  readonly hooks: string[];
  /** The last verdict that was reached, with the turn and the workspace's fingerprint (`work`) that it holds for. */
  readonly standing?: { verdict: ReachedVerdict; work: string | null; turn: number };
  /** The answer to the last stop or finish-task. After a restart, the hook may ask again. */
  readonly answered?: { request: string; status: number; text: string };
  /** A hash of what Warp showed at the end of the last turn that was verified. */
  readonly seenAtWarp?: string;
  /** When the runtime sent a follow-up that the agent has not yet acted on. */
  readonly followUpAt?: number;
  /** How many more times the runtime will try to tell Warp of its own failure handoff. */
  readonly failureOwed?: number;
  /** That failure has been sent again, after Warp showed a success in its place. */
  readonly failureRepeated?: boolean;
  readonly costUsd?: number;
  /** The workspace holds work of which there is no copy, so it must not be removed early. */
  readonly workUnsaved?: boolean;
}

/** What the gate reads besides its own state. */
export interface GateContext {
  now: number;
  execution: Execution;
  contract: Contract;
  /** The verification after the exit has been made. */
  settled: boolean;
  /** The run's credentials are still stored, so Warp can be called. */
  hasSecrets: boolean;
  settings: Pick<Settings, 'pause_limit' | 'warp_poll_interval'>;
}

/** An execution that the runtime's own follow-up has started keeps the count of refusals of the one before it. */
export function initialState(previous?: GateState): GateState {
  return { turn: 1, turnEnded: false, refusals: previous?.followUpAt ? previous.refusals : 0, hooks: [] };
}

/** True if the hooks of Claude Code or Codex have fired. Otherwise the agent's handoff is taken from Warp. */
export function hasHarnessHooks({ hooks }: GateState): boolean {
  return hooks.some((kind) => kind !== 'warp');
}
