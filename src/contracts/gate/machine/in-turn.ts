import { summaryFaults } from '../../verification/handoff-summary.js';
import type { Trigger, Verification } from '../../verification/verifications.js';
import { briefing, refusal } from '../feedback.js';
import type { Answer } from '../relay.js';
import { change, type Decision, record, schedule, write } from './decision.js';
import type { GateEventOf, WarpView } from './events.js';
import type { Handoff } from './state.js';
import { acceptHandoff, beginTurn, beginTurnIfEnded, countRefusal, endTurn, giveUp, MAX_REFUSALS } from './turn.js';
import { withdrawPass } from './verdict.js';

// During a turn, the gate answers a harness's hooks, so that Warp never hears a false success.

const MAX_PAUSES = 12;

export const ALLOW: Answer = { status: 0, text: '' };
export const block = (text: string): Answer => ({ status: 2, text: `${text}\n` });

/** With a request's id, the answer is stored, so that the same request is never judged or counted twice. */
function answer(decision: Decision, given: Answer, requestId?: string): Decision {
  const stored = requestId ? change(decision, { answered: { request: requestId, ...given } }) : decision;
  return schedule(stored, { type: 'answer', answer: given });
}

function refuse(decision: Decision, at: Trigger, requestId: string, message: string): Decision {
  return answer(countRefusal(decision, at), block(message), requestId);
}

export function onHook(before: Decision, event: GateEventOf<'hook'>): Decision {
  const { hook, kind, requestId } = event;
  const { answered, turnEnded, handoff } = before.state;
  if (answered?.request === requestId) return answer(before, { status: answered.status, text: answered.text });

  const decision = noteHook(before, event);
  switch (hook.is) {
    case 'session_start': {
      const { contract, execution } = decision.context;
      const isChild = execution.parent_run_id !== null || decision.writes.some(({ type }) => type === 'set_parent');
      return answer(decision, { status: 0, text: briefing(contract, { isChild, usesFinishTask: kind !== 'warp' }) });
    }
    case 'prompt':
      return answer(turnEnded || handoff ? beginTurn(decision) : decision, ALLOW);
    case 'before_tool':
      return schedule(beginTurnIfEnded(decision), { type: 'judge_tool', call: hook.call });
    case 'finish_task':
      return onFinishTask(beginTurnIfEnded(decision), requestId, hook.call);
    case 'after_command':
      return answer(afterCommand(decision, hook.finishTaskSucceeded), ALLOW);
    case 'stop':
      return onStop(beginTurnIfEnded(decision), event, hook.waiting);
    case 'other':
      return answer(decision, ALLOW);
  }
}

/** Any activity ends a pause. The first hook of each kind is recorded, and may name the run's parent. */
function noteHook(before: Decision, { hook, kind, parentRunId }: GateEventOf<'hook'>): Decision {
  const { paused, hooks } = before.state;
  const decision = paused && hook.is !== 'other' ? change(before, { paused: false }) : before;
  if (hooks.includes(kind)) return decision;
  const seen = change(decision, { hooks: [...hooks, kind] }, record({ type: 'hooks_seen', kind }));
  const namesParent = parentRunId !== '' && before.context.execution.parent_run_id === null;
  return namesParent ? write(seen, { type: 'set_parent', runId: parentRunId }) : seen;
}

export function onToolJudged(decision: Decision, { call, blockedBecause }: GateEventOf<'tool_judged'>): Decision {
  if (blockedBecause !== undefined) return answer(decision, block(blockedBecause));
  const mayWrite = call.kind !== 'other';
  return answer(mayWrite ? withdrawPass(decision) : decision, ALLOW);
}

function onFinishTask(decision: Decision, requestId: string, call: Handoff | { unclear: string }): Decision {
  if ('unclear' in call) return refuse(decision, 'finish_task', requestId, `finish-task was not run. ${call.unclear}`);
  if (call.status === 'success')
    return schedule(decision, { type: 'verify', purpose: { is: 'finish_task', requestId, handoff: call } });
  // A failure needs no checks, only a summary of the right form.
  const [fault] = decision.context.contract.require_handoff ? summaryFaults(call, { child: false, documents: [] }) : [];
  if (fault) return refuse(decision, 'finish_task', requestId, `finish-task was not run. ${fault}`);
  return answer(change(decision, { proposed: call }), ALLOW, requestId);
}

export function afterFinishTaskVerified(
  decision: Decision,
  requestId: string,
  handoff: Handoff,
  blocked?: Verification,
): Decision {
  if (blocked) return refuse(decision, 'finish_task', requestId, refusal(blocked, { usesFinishTask: true }));
  return answer(change(decision, { proposed: handoff }), ALLOW, requestId);
}

function afterCommand(decision: Decision, finishTaskSucceeded: boolean | undefined): Decision {
  const { proposed } = decision.state;
  if (!proposed || finishTaskSucceeded === undefined) return decision;
  return finishTaskSucceeded ? acceptHandoff(decision, proposed) : change(decision, { proposed: undefined });
}

function onStop(decision: Decision, { kind, requestId }: GateEventOf<'hook'>, waiting: boolean): Decision {
  // The built-in agent gives its handoff to Warp directly, so only its work is judged here. Its turn ends at Warp.
  if (kind === 'warp') return schedule(decision, { type: 'verify', purpose: { is: 'built_in_stop', requestId } });
  if (decision.state.proposed)
    return schedule(decision, { type: 'ask_warp', purpose: { is: 'stop', requestId, waiting } });
  return judgeStop(decision, requestId, waiting);
}

/** Accepts a finish-task whose result no hook showed, if Warp has it. */
export function confirmFinishTask(decision: Decision, warp: WarpView | undefined): Decision {
  const { proposed } = decision.state;
  if (!proposed || warp?.state !== (proposed.status === 'success' ? 'SUCCEEDED' : 'BLOCKED')) return decision;
  // The state alone proves nothing, since the CLI sends Warp a success whenever the agent tries to stop.
  return warp.summary.trim() === proposed.summary.trim() ? acceptHandoff(decision, proposed) : decision;
}

/** A stop that waits for background work is a pause, unless the agent has handed off or has paused too often. */
export function judgeStop(decision: Decision, requestId: string, waiting: boolean): Decision {
  const pauses = (decision.state.pauses ?? 0) + 1;
  const isPause = waiting && !decision.state.handoff && pauses <= MAX_PAUSES;
  if (!isPause) return schedule(decision, { type: 'verify', purpose: { is: 'stop', requestId } });
  return answer(change(decision, { pauses, paused: true }, record({ type: 'paused', pauses })), ALLOW, requestId);
}

export function afterStopVerified(decision: Decision, requestId: string, blocked?: Verification): Decision {
  const { handoff, refusals } = decision.state;
  if (!blocked || handoff?.status === 'failure') return answer(endTurn(decision), ALLOW, requestId);
  if (refusals < MAX_REFUSALS) return refuse(decision, 'stop', requestId, refusal(blocked, { usesFinishTask: true }));
  return answer(endTurn(giveUp(decision, blocked)), ALLOW, requestId);
}

export function afterBuiltInStopVerified(decision: Decision, requestId: string, blocked?: Verification): Decision {
  if (!blocked || decision.state.refusals >= MAX_REFUSALS) return answer(decision, ALLOW, requestId);
  return schedule(decision, { type: 'ask_warp', purpose: { is: 'built_in_stop', requestId, blocked } });
}

/** An agent that has told Warp of its own failure may stop. */
export function refuseUnlessFailed(
  decision: Decision,
  requestId: string,
  blocked: Verification,
  warp?: WarpView,
): Decision {
  if (warp?.state === 'BLOCKED' || warp?.state === 'FAILED') return answer(decision, ALLOW, requestId);
  return refuse(decision, 'stop', requestId, refusal(blocked, { usesFinishTask: false }));
}
