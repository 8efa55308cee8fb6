import { isDeepStrictEqual } from 'node:util';
import { isFinishedAtWarp } from '../../../warp/api.js';
import type { Verification } from '../../verification/verifications.js';
import { refusal } from '../feedback.js';
import { change, type Decision, record, schedule, write } from './decision.js';
import type { GateEventOf, WarpView } from './events.js';
import { stopIfIdleTooLong, waitsForPerson } from './idle.js';
import { type Handoff, hasHarnessHooks } from './state.js';
import {
  acceptHandoff,
  beginTurnIfEnded,
  countRefusal,
  endTurn,
  giveUp,
  MAX_REFUSALS,
  sendOwedFailure,
} from './turn.js';
// Where no hook ends a turn, the gate follows the turn by what Warp shows.

export function onPoll(
  before: Decision,
  { warp, cost, earlierPollInProgress, isVerifying }: GateEventOf<'polled'>,
): Decision {
  if (before.context.settled) return before;
  const decision = noteCost(before, cost);
  if (decision.context.execution.state !== 'running') return decision;
  if (earlierPollInProgress) return stopIfIdleTooLong(decision);
  if (isVerifying || !hasFallenSilent(decision, warp)) return stopIfIdleTooLong(followTurn(decision, warp));
  const purpose = { is: 'silence', quietSince: decision.state.quietSince } as const;
  return stopIfIdleTooLong(schedule(decision, { type: 'verify', purpose }));
}

function noteCost(decision: Decision, cost: number | null): Decision {
  if (cost === null) return decision;
  const noted = cost === decision.state.costUsd ? decision : change(decision, { costUsd: cost });
  const isOverBudget = cost > (decision.context.contract.budget_usd ?? Infinity);
  return isOverBudget ? write(noted, { type: 'stop', reason: 'budget' }) : noted;
}

/**
 * True if a harness's turn is open, though no stop will come to end it. This happens if its background work never ends,
 * or if it is interrupted after a refused stop, which Warp does not show.
 */
function hasFallenSilent({ state, context }: Decision, warp: WarpView): boolean {
  const { turnEnded, followUpAt, paused, quietSince = Infinity } = state;
  const isOpen = !turnEnded || followUpAt !== undefined;
  const seemsOver = (paused === true || isFinishedAtWarp(warp.state)) && !waitsForPerson(state, context.execution);
  return isOpen && seemsOver && context.now - quietSince > context.settings.pause_limit;
}

function followTurn(decision: Decision, warp: WarpView): Decision {
  const { state, context } = decision;
  const { handoff, turnEnded, seenAtWarp, followUpAt } = state;
  const isFinished = isFinishedAtWarp(warp.state);
  const isUnchanged = warp.digest === seenAtWarp;
  if (hasHarnessHooks(state))
    return handoff?.status === 'failure' ? resendFailureIfReplaced(decision, warp) : sendOwedFailure(decision);
  if (!isFinished) return warp.state === 'CANCELLED' ? decision : beginTurnIfEnded(decision);
  if (handoff?.source === 'runtime' && (warp.state === 'BLOCKED' || isUnchanged))
    return resendFailureIfReplaced(decision, warp);

  // A short turn can begin and end between two polls, and leave Warp showing what it showed before.
  const isFollowUpOverdue = followUpAt !== undefined && context.now - followUpAt > context.settings.warp_poll_interval;
  if (turnEnded && isUnchanged && !isFollowUpOverdue) return decision;
  return schedule(takeHandoff(decision, warp), { type: 'verify', purpose: { is: 'turn_end', warp } });
}

/** The CLI sends Warp a success at the end of every turn. If that replaced the failure, the failure is sent once more. */
function resendFailureIfReplaced(decision: Decision, warp: WarpView): Decision {
  const { failureOwed, failureRepeated } = decision.state;
  const wasReplaced = warp.state === 'SUCCEEDED' && !failureOwed && !failureRepeated;
  return sendOwedFailure(wasReplaced ? change(decision, { failureOwed: 1, failureRepeated: true }) : decision);
}

/** Makes what Warp shows the handoff of the turn that it ends. */
export function takeHandoff(before: Decision, warp: WarpView): Decision {
  const decision = beginTurnIfEnded(before);
  const status = warp.state === 'SUCCEEDED' ? 'success' : 'failure';
  const handoff: Handoff = { status, source: 'warp', summary: warp.summary };
  return isDeepStrictEqual(handoff, decision.state.handoff) ? decision : acceptHandoff(decision, handoff);
}

export function afterTurnEndVerified(decision: Decision, warp: WarpView, blocked?: Verification): Decision {
  const ended = endTurn(change(decision, { seenAtWarp: warp.digest }));
  if (!blocked || warp.state === 'ERROR') return ended;
  // An agent that has reported failure is sent back only to correct the form of its summary.
  const hasBadSummary = blocked.reasons.some(({ code }) => code === 'summary');
  return warp.state === 'SUCCEEDED' || hasBadSummary ? sendFollowUpOrGiveUp(ended, blocked) : ended;
}

export function afterSilenceVerified(
  decision: Decision,
  quietSince: number | undefined,
  blocked?: Verification,
): Decision {
  const hasWoken = decision.state.quietSince !== quietSince;
  if (hasWoken) return decision;
  // If a follow-up does not wake the agent, it is judged again after the same time.
  const ended = endTurn(change(decision, { quietSince: decision.context.now, followUpAt: undefined }));
  return blocked && decision.state.handoff?.status !== 'failure' ? sendFollowUpOrGiveUp(ended, blocked) : ended;
}

function sendFollowUpOrGiveUp(decision: Decision, blocked: Verification): Decision {
  const { execution, hasSecrets, now } = decision.context;
  // A follow-up to an agent that is being stopped would start it all over again.
  if (!hasSecrets || execution.state !== 'running' || execution.stop_reason) return decision;
  if (decision.state.refusals >= MAX_REFUSALS) return giveUp(decision, blocked);
  const refused = change(countRefusal(decision, 'turn_end'), { followUpAt: now });
  const message = refusal(blocked, { usesFinishTask: hasHarnessHooks(decision.state) });
  return schedule(refused, { type: 'send_follow_up', message, blocked });
}

export function onFollowUpSent(decision: Decision, { result, blocked }: GateEventOf<'follow_up_sent'>): Decision {
  const recorded = write(decision, record({ type: 'follow_up', result }));
  return result === 'rejected' ? giveUp(recorded, blocked, 'and Warp refused a follow-up') : recorded;
}
