import { parseDuration } from '../../config/quantities.js';
import type { Settings } from '../../config/settings.js';
import type { Runtime } from '../../runs/runtime.js';
import type { WarpRun } from '../../warp/api.js';
import { idleWindowOf, skipsInitialTurn, withIdleWindow } from '../../warp/cli.js';
import { isHooked } from '../agreements.js';
import type { Agreements } from '../agreements.js';
import type { Subject } from '../enforcer.js';

interface Dependencies {
  runtime: Runtime;
  agreements: Agreements;
  settings: Pick<Settings, 'run_timeout' | 'warp_poll_interval'>;
}

/** Whether the agent waits for a person in the middle of a turn, which no stop then ends. */
function waitsForPerson({ execution: { warp_state }, agreement }: Subject): boolean {
  const { handoff, proposed, turnEnded } = agreement.progress;
  const asksQuestion = warp_state === 'BLOCKED' && isHooked(agreement) && !handoff && !proposed && !turnEnded;
  return warp_state === 'CANCELLED' || asksQuestion;
}

/** When the agent began to wait for a prompt, or undefined if it or the gate is still at work on a turn. */
function idleSince(subject: Subject): number | undefined {
  if (waitsForPerson(subject)) return subject.execution.warp_finished_at ?? undefined;
  const { progress } = subject.agreement;
  const owesSomething = progress.followUpAt !== undefined || (progress.failureOwed ?? 0) > 0;
  return progress.turnEnded && !owesSomething ? (progress.turnEndedAt ?? 0) : undefined;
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
    const { agreements, settings } = this.deps;
    const idleWindow = idleWindowOf(args);
    agreements.update(key, { idleWindow });
    if (!skipsInitialTurn(args)) return withIdleWindow(args, idleWindow + settings.run_timeout);
    // Only the CLI knows whether such a run's first prompt ever came, so its timer must still end the wait. Only the
    // built-in agent has such runs, and a follow-up resets its timer, so the checks are all that need room.
    const { checks } = agreements.get(key).contract.verifier;
    const checking = checks.reduce((sum, { timeout }) => sum + (parseDuration(timeout) ?? 0), 0);
    return withIdleWindow(args, idleWindow + checking + settings.warp_poll_interval);
  }

  /** Stops an agent that has idled for its whole window. `shown` is what Warp has just answered, if anything. */
  stopIfOver(key: number, shown: WarpRun | undefined): void {
    const { agreements, runtime } = this.deps;
    const subject = { execution: runtime.executions.get(key), agreement: agreements.get(key) };
    const { execution, agreement } = subject;
    // Only Warp or a harness's own hooks can show that no follow-up has woken the agent.
    const isKnown = shown !== undefined || (isHooked(agreement) && !waitsForPerson(subject));
    const endsAt = (idleSince(subject) ?? Infinity) + (agreement.progress.idleWindow ?? Infinity);
    if (execution.state === 'running' && isKnown && Date.now() >= endsAt) runtime.executions.requestStop(key, 'idle');
  }
}
