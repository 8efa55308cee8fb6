import type { Verdict } from '../../../runs/store/execution.js';
import type { Delivery } from '../../../warp/api.js';
import type { Trigger, Verification } from '../../verification/verifications.js';
import type { HookEvent, ToolCall } from '../hook-events.js';
import type { Handoff } from './state.js';

/** What a hook reports. A call of finish-task has been picked out from the other tool calls. */
export type Hook =
  | Exclude<HookEvent, { is: 'after_shell' }>
  | { is: 'finish_task'; call: Handoff | { unclear: string } }
  /** `finishTaskSucceeded` is undefined if the result is not known, and after any other command. */
  | { is: 'after_command'; finishTaskSucceeded: boolean | undefined };

/** A run as Warp shows it. */
export interface WarpView {
  state: string;
  /** The run's message at Warp, masked. */
  summary: string;
  /** A hash of the state and the message, which shows whether either has changed. */
  digest: string;
}

/** Why the gate asked for a verification. It is passed back with the result. */
export type VerifyPurpose =
  | { is: 'finish_task'; requestId: string; handoff: Handoff }
  | { is: 'stop' | 'built_in_stop'; requestId: string }
  | { is: 'turn_end'; warp: WarpView }
  | { is: 'silence'; quietSince: number | undefined };

/** Why the gate asked Warp about the run. It is passed back with the answer. */
export type AskPurpose =
  | { is: 'stop'; requestId: string; waiting: boolean }
  | { is: 'built_in_stop'; requestId: string; blocked: Verification }
  | { is: 'confirm_finish_task' | 'last_handoff' };

/** Everything that can happen to the gate. Unlike a run's events, these are not stored. */
export type GateEvent =
  | { type: 'launching'; idleWindow: number }
  | { type: 'hook'; hook: Hook; kind: string; requestId: string; parentRunId: string }
  | { type: 'harness_hook_answered' }
  | { type: 'polled'; warp: WarpView; cost: number | null; earlierPollInProgress: boolean; isVerifying: boolean }
  | { type: 'workspace_restored' }
  | { type: 'clock_set'; step: number }
  | { type: 'exited' }
  | { type: 'last_handoff_wanted' }
  /** A verification or a waiver has been added to the history. */
  | { type: 'graded'; verification: Verification; verdict: Verdict }
  /** After the exit, the work has been stored as a diff or a checkpoint, or could not be. */
  | { type: 'work_saved'; saved: boolean }
  /** A verification was not needed, because a waiver still holds. */
  | { type: 'waiver_held'; trigger: Trigger }
  // The rest are the results of tasks.
  | { type: 'tool_judged'; call: ToolCall; blockedBecause?: string }
  /** `blocked` is the verification, if it blocks the run. */
  | { type: 'verified'; purpose: VerifyPurpose; blocked?: Verification }
  /** `warp` is undefined if Warp did not answer. */
  | { type: 'warp_answered'; purpose: AskPurpose; warp?: WarpView }
  | { type: 'follow_up_sent'; result: Delivery['result']; blocked: Verification }
  | { type: 'failure_sent'; result: Delivery['result']; turn: number };

export type GateEventOf<Type extends GateEvent['type']> = Extract<GateEvent, { type: Type }>;
