import type { Trigger, Verification } from '../../verification/verifications.js';
import { failureSummary } from '../feedback.js';
import { change, type Decision, record, schedule, write } from './decision.js';
import type { GateEventOf } from './events.js';
import type { Handoff } from './state.js';
import { withdrawPass } from './verdict.js';

// The changes to a turn that both the hooks and the polls of Warp can cause.

export const MAX_REFUSALS = 3;
const FAILURE_ATTEMPTS = 20;

/** A turn that answers the runtime's own follow-up keeps the count of refusals. */
export function beginTurn(decision: Decision): Decision {
  const { turn, refusals, followUpAt } = decision.state;
  return change(withdrawPass(decision), {
    turn: turn + 1,
    turnEnded: false,
    refusals: followUpAt ? refusals : 0,
    handoff: undefined,
    proposed: undefined,
    followUpAt: undefined,
    failureOwed: undefined,
    failureRepeated: undefined,
    pauses: undefined,
  });
}

export function beginTurnIfEnded(decision: Decision): Decision {
  return decision.state.turnEnded ? beginTurn(decision) : decision;
}

/** Ends the turn, which starts the run's idle window. */
export function endTurn(decision: Decision): Decision {
  return change(decision, { turnEnded: true, turnEndedAt: decision.context.now });
}

export function acceptHandoff(decision: Decision, handoff: Handoff): Decision {
  const { status, source } = handoff;
  return change(decision, { handoff, proposed: undefined }, record({ type: 'handed_off', status, source }));
}

export function countRefusal(decision: Decision, at: Trigger): Decision {
  const refusals = decision.state.refusals + 1;
  return change(decision, { refusals }, { type: 'count_refusal' }, record({ type: 'refused', at, refusals }));
}

/** Reports failure on the agent's behalf, which leaves the run BLOCKED at Warp and resumable. */
export function giveUp(decision: Decision, blocked: Verification, why = `after ${MAX_REFUSALS} refusals`): Decision {
  const summary = failureSummary(blocked, decision.context.execution.run_id, why);
  const failed = acceptHandoff(decision, { status: 'failure', summary, source: 'runtime' });
  return sendOwedFailure(change(failed, { failureOwed: FAILURE_ATTEMPTS, followUpAt: undefined }));
}

export function sendOwedFailure(decision: Decision): Decision {
  const { failureOwed = 0, handoff, turn } = decision.state;
  return failureOwed > 0 && handoff
    ? schedule(decision, { type: 'send_failure', summary: handoff.summary, turn })
    : decision;
}

export function onFailureSent(decision: Decision, { result, turn }: GateEventOf<'failure_sent'>): Decision {
  const recorded = write(decision, record({ type: 'failure_reported', result }));
  if (decision.state.turn !== turn) return recorded;
  const attemptsLeft = Math.max((decision.state.failureOwed ?? 0) - 1, 0);
  return change(recorded, { failureOwed: result === 'retry' ? attemptsLeft : 0 });
}
