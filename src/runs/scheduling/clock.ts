import { steadyNow } from '../../async/timers.js';
import type { Core } from '../core.js';

/** A smaller change of the system's clock is ignored. */
const LEAST_STEP_MS = 1000;

/**
 * Deadlines are stored as times of the system's clock, so that they outlive the process. When that clock is set, this
 * moves them by as much, so that each still comes after the time that was meant.
 */
export class Clock {
  #offset = Date.now() - steadyNow();

  constructor(private readonly deps: Pick<Core, 'executions' | 'hooks' | 'log'>) {}

  /** The time to set or judge a stored deadline by. An execution that was read before this call may be out of date. */
  now(): number {
    const now = Date.now();
    const step = Math.round(now - steadyNow() - this.#offset);
    if (Math.abs(step) >= LEAST_STEP_MS) {
      this.#offset += step;
      this.#moveDeadlines(step);
    }
    return now;
  }

  #moveDeadlines(step: number): void {
    const { executions, hooks, log } = this.deps;
    log.warn({ step_ms: step }, "the system's clock was set, and the deadlines of runs have moved with it");
    const moved = (time: number | null): number | null => (time === null ? null : time + step);
    const active = executions.inStates('starting', 'running');
    for (const execution of active) {
      const { deadline_at, stop_at, kill_at, warp_finished_at } = execution;
      executions.updateOrDefer(execution, {
        deadline_at: moved(deadline_at),
        stop_at: moved(stop_at),
        kill_at: moved(kill_at),
        warp_finished_at: moved(warp_finished_at),
      });
    }
    for (const execution of active) hooks.afterClockStep(execution, step);
  }
}
