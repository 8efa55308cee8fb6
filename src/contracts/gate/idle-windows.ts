import { parseDuration } from '../../config/quantities.js';
import type { Settings } from '../../config/settings.js';
import type { Runtime } from '../../runs/runtime.js';
import { idleWindowOf, skipsInitialTurn, withIdleWindow } from '../../warp/cli.js';
import type { Subject } from '../enforcer.js';
import { type ExecutionContracts, isHooked } from '../execution-contracts.js';

interface Dependencies {
  runtime: Runtime;
  executionContracts: ExecutionContracts;
  settings: Pick<Settings, 'run_timeout' | 'warp_poll_interval'>;
}

/** Whether the agent waits for a person in the middle of a turn, which no stop then ends. */
export function waitsForPerson({ execution: { warp_state, warp_finished_at }, agreement }: Subject): boolean {
  const { handoff, proposed, turnEnded, quietSince = 0 } = agreement.progress;
  // A state that is older than the last hook is left over from an earlier turn.
  const newlyBlocked = warp_state === 'BLOCKED' && (warp_finished_at ?? 0) >= quietSince;
  const asksQuestion = newlyBlocked && isHooked(agreement) && !handoff && !proposed && !turnEnded;
  return warp_state === 'CANCELLED' || asksQuestion;
}

/** When the agent began to wait for a prompt, or undefined if Warp or the gate shows a turn under way. */
function idleSince(subject: Subject): number | undefined {
  const { warp_finished_at } = subject.execution;
  const { turnEnded, turnEndedAt = 0, quietSince = 0, followUpAt, failureOwed = 0 } = subject.agreement.progress;
  const gateIsDone = turnEnded && followUpAt === undefined && failureOwed <= 0;
  if (warp_finished_at === null || !(gateIsDone || waitsForPerson(subject))) return undefined;
  return Math.max(warp_finished_at, turnEndedAt, quietSince);
}

export function isBusy(subject: Subject): boolean {
  return idleSince(subject) === undefined;
}

/**
 * Keeps each run's idle window in the CLI's place. The CLI starts its timer at an agent's first attempt to stop, and
 * quits when it fires, even if the checks are still running or the gate has sent the agent back to work.
 */
export class IdleWindows {
  constructor(private readonly deps: Dependencies) {}

  /** Remembers the window that the arguments ask for, and gives arguments with one that outlasts the gate. */
  takeOver(key: number, args: string[]): string[] {
    const { executionContracts, settings } = this.deps;
    const idleWindow = idleWindowOf(args);
    executionContracts.update(key, { idleWindow });
    if (!skipsInitialTurn(args)) return withIdleWindow(args, idleWindow + settings.run_timeout);
    // Only the CLI knows whether such a run's first prompt ever came, so its timer must still end the wait. Only the
    // built-in agent has such runs, and a follow-up resets its timer, so the checks are all that need room.
    const { checks } = executionContracts.get(key).contract.verifier;
    const checking = checks.reduce((sum, { timeout }) => sum + (parseDuration(timeout) ?? 0), 0);
    return withIdleWindow(args, idleWindow + checking + settings.warp_poll_interval);
  }

  /** Stops an agent that has idled for its whole window. Only a fresh answer from Warp shows that none has woken it. */
  stopIfOver(key: number): void {
    const { executionContracts, runtime } = this.deps;
    const [execution, agreement] = [runtime.executions.get(key), executionContracts.get(key)];
    const endsAt = (idleSince({ execution, agreement }) ?? Infinity) + (agreement.progress.idleWindow ?? Infinity);
    if (execution.state === 'running' && Date.now() >= endsAt) runtime.executions.requestStop(key, 'idle');
  }
}
