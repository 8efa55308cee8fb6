import type { NewEvent } from '../../../runs/store/events.js';
import type { Verdict } from '../../../runs/store/execution.js';
import type { Verification } from '../../verification/verifications.js';
import type { ToolCall } from '../hook-events.js';
import type { Answer } from '../relay.js';
import type { AskPurpose, VerifyPurpose } from './events.js';
import type { GateContext, GateState } from './state.js';

/** An action that is done in the transaction that stores the next state. */
export type Write =
  | { type: 'record'; event: NewEvent }
  | { type: 'count_refusal' }
  | { type: 'set_parent'; runId: string }
  | { type: 'set_verdict'; verdict: Verdict }
  /** Marks the verdict as final, and releases the workspace either now or after `keep_blocked`. */
  | { type: 'settle'; keepWorkspace: boolean }
  | { type: 'stop'; reason: 'budget' | 'idle' };

/** An action that is done afterwards, in order. Each but `answer` ends in an event that has its result. */
export type Task =
  | { type: 'judge_tool'; call: ToolCall }
  | { type: 'verify'; purpose: VerifyPurpose }
  | { type: 'ask_warp'; purpose: AskPurpose }
  | { type: 'send_follow_up'; message: string; blocked: Verification }
  | { type: 'send_failure'; summary: string; turn: number }
  | { type: 'answer'; answer: Answer };

/** The next state and the actions that have been decided so far. Each function of the gate returns a new one. */
export interface Decision {
  readonly context: GateContext;
  readonly state: GateState;
  readonly writes: readonly Write[];
  readonly tasks: readonly Task[];
}

export function change(decision: Decision, changes: Partial<GateState>, ...writes: Write[]): Decision {
  return { ...write(decision, ...writes), state: { ...decision.state, ...changes } };
}

export function write(decision: Decision, ...writes: Write[]): Decision {
  return { ...decision, writes: [...decision.writes, ...writes] };
}

export function schedule(decision: Decision, task: Task): Decision {
  return { ...decision, tasks: [...decision.tasks, task] };
}

export function record(event: NewEvent): Write {
  return { type: 'record', event };
}
