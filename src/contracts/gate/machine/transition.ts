import { askForLastHandoff, takeLastHandoff } from './after-exit.js';
import { change, type Decision } from './decision.js';
import type { GateEvent, GateEventOf } from './events.js';
import {
  afterBuiltInStopVerified,
  afterFinishTaskVerified,
  afterStopVerified,
  confirmFinishTask,
  judgeStop,
  onHook,
  onToolJudged,
  refuseUnlessFailed,
} from './in-turn.js';
import type { GateContext, GateState } from './state.js';
import { afterSilenceVerified, afterTurnEndVerified, onFollowUpSent, onPoll } from './turn-end.js';
import { onFailureSent } from './turn.js';
import { onGraded, onWaiverHeld, onWorkSaved, setVerdict, withdrawPass } from './verdict.js';

/** The gate, as a pure function. docs/architecture.md has its diagram. */
export function transition(state: GateState, event: GateEvent, context: GateContext): Omit<Decision, 'context'> {
  const { state: next, writes, tasks } = decide({ context, state, writes: [], tasks: [] }, event);
  return { state: next, writes, tasks };
}

function decide(decision: Decision, event: GateEvent): Decision {
  switch (event.type) {
    case 'launching':
      return change(decision, { idleWindow: event.idleWindow });
    case 'hook':
      return onHook(decision, event);
    case 'harness_hook_answered':
      return change(decision, { quietSince: decision.context.now });
    case 'tool_judged':
      return onToolJudged(decision, event);
    case 'polled':
      return onPoll(decision, event);
    case 'verified':
      return onVerified(decision, event);
    case 'warp_answered':
      return onWarpAnswer(decision, event);
    case 'follow_up_sent':
      return onFollowUpSent(decision, event);
    case 'failure_sent':
      return onFailureSent(decision, event);
    case 'graded':
      return onGraded(decision, event);
    case 'work_saved':
      return onWorkSaved(decision, event);
    case 'waiver_held':
      return onWaiverHeld(decision, event);
    case 'workspace_restored':
      // After the exit only a blocked run has a workspace, and it stays blocked until it is verified again.
      return decision.context.execution.state === 'running' ? withdrawPass(decision) : decision;
    case 'clock_set':
      return moveTimes(decision, event.step);
    case 'exited':
      return decision.context.settled ? decision : setVerdict(decision, 'pending');
    case 'last_handoff_wanted':
      return askForLastHandoff(decision);
  }
}

function moveTimes(decision: Decision, step: number): Decision {
  const { turnEndedAt, quietSince, followUpAt } = decision.state;
  const moved = (time: number | undefined): number | undefined => (time === undefined ? undefined : time + step);
  return change(decision, {
    turnEndedAt: moved(turnEndedAt),
    quietSince: moved(quietSince),
    followUpAt: moved(followUpAt),
  });
}

function onVerified(decision: Decision, { purpose, blocked }: GateEventOf<'verified'>): Decision {
  switch (purpose.is) {
    case 'finish_task':
      return afterFinishTaskVerified(decision, purpose.requestId, purpose.handoff, blocked);
    case 'stop':
      return afterStopVerified(decision, purpose.requestId, blocked);
    case 'built_in_stop':
      return afterBuiltInStopVerified(decision, purpose.requestId, blocked);
    case 'turn_end':
      return afterTurnEndVerified(decision, purpose.warp, blocked);
    case 'silence':
      return afterSilenceVerified(decision, purpose.quietSince, blocked);
  }
}

function onWarpAnswer(decision: Decision, { purpose, warp }: GateEventOf<'warp_answered'>): Decision {
  switch (purpose.is) {
    case 'stop':
      return judgeStop(confirmFinishTask(decision, warp), purpose.requestId, purpose.waiting);
    case 'built_in_stop':
      return refuseUnlessFailed(decision, purpose.requestId, purpose.blocked, warp);
    case 'confirm_finish_task':
      return confirmFinishTask(decision, warp);
    case 'last_handoff':
      return takeLastHandoff(decision, warp);
  }
}
