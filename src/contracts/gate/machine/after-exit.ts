import { isFinishedAtWarp } from '../../../warp/api.js';
import { type Decision, schedule } from './decision.js';
import type { WarpView } from './events.js';
import { hasHarnessHooks } from './state.js';
import { takeHandoff } from './turn-end.js';
import { beginTurnIfEnded } from './turn.js';

// An agent can end its turn and exit between two polls, so after the exit Warp is asked for its last handoff.

export function askForLastHandoff(decision: Decision): Decision {
  const { execution, hasSecrets } = decision.context;
  if (execution.running_at === null || execution.latest === 0 || !hasSecrets) return decision;
  if (!hasHarnessHooks(decision.state))
    return schedule(decision, { type: 'ask_warp', purpose: { is: 'last_handoff' } });
  if (decision.state.proposed) return schedule(decision, { type: 'ask_warp', purpose: { is: 'confirm_finish_task' } });
  return decision;
}

export function takeLastHandoff(decision: Decision, warp: WarpView | undefined): Decision {
  const { handoff, turnEnded, seenAtWarp } = decision.state;
  // The agent had begun another turn, so the handoff of the turn before no longer counts.
  if (warp?.state === 'INPROGRESS') return beginTurnIfEnded(decision);
  if (!warp || !isFinishedAtWarp(warp.state) || (turnEnded && warp.digest === seenAtWarp)) return decision;
  // Unless the agent exited cleanly, a failure at Warp may be the runtime's own report of how it ended.
  const exitedCleanly = decision.context.execution.outcome === 'completed' && handoff?.source !== 'runtime';
  return warp.state === 'SUCCEEDED' || exitedCleanly ? takeHandoff(decision, warp) : decision;
}
