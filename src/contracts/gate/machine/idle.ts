import type { Execution } from '../../../runs/store/execution.js';
import { type Decision, write } from './decision.js';
import { type GateState, hasHarnessHooks } from './state.js';

// When an agent under a contract counts as idle.

/** True if the agent waits for a person in the middle of a turn. No stop ends such a turn. */
export function waitsForPerson(state: GateState, { warp_state, warp_finished_at }: Execution): boolean {
  const { handoff, proposed, turnEnded, quietSince = 0 } = state;
  // A state that is older than the last hook is left over from an earlier turn.
  const isNewlyBlocked = warp_state === 'BLOCKED' && (warp_finished_at ?? 0) >= quietSince;
  const asksQuestion = isNewlyBlocked && hasHarnessHooks(state) && !handoff && !proposed && !turnEnded;
  return warp_state === 'CANCELLED' || asksQuestion;
}

/** When the agent began to wait for a prompt, or undefined if Warp or the gate shows a turn under way. */
export function idleSince(state: GateState, execution: Execution): number | undefined {
  const { turnEnded, turnEndedAt = 0, quietSince = 0, followUpAt, failureOwed = 0 } = state;
  const gateIsDone = turnEnded && followUpAt === undefined && failureOwed <= 0;
  if (execution.warp_finished_at === null || !(gateIsDone || waitsForPerson(state, execution))) return undefined;
  return Math.max(execution.warp_finished_at, turnEndedAt, quietSince);
}

/** This is decided only on a poll, because only a fresh answer from Warp shows that no follow-up has woken the agent. */
export function stopIfIdleTooLong(decision: Decision): Decision {
  const { state, context } = decision;
  const windowEndsAt = (idleSince(state, context.execution) ?? Infinity) + (state.idleWindow ?? Infinity);
  return context.now >= windowEndsAt ? write(decision, { type: 'stop', reason: 'idle' }) : decision;
}
