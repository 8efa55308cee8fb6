import { steadyNow, within } from '../../async/timers.js';
import { isStorageFailure } from '../../db/database.js';
import type { Core } from '../core.js';
import type { Clock } from '../scheduling/clock.js';
import { type Execution, idsOf } from '../store/execution.js';
import { endingOf, failed } from './ending.js';
import type { Finisher } from './finisher.js';

/** How long the attempts at one state may keep failing. An execution that has to stop gets the shorter time. */
const LIMIT_MS = 300_000;
const STOPPING_LIMIT_MS = 60_000;
const REMOVAL_MS = 30_000;

/** A series of failed attempts at one state. */
export interface Failures {
  count: number;
  /** When the series began to count, by `steadyNow`, and the time since which the engine had then been up. */
  began?: { at: number; engineUpSince: number };
}

interface Dependencies extends Pick<Core, 'engine' | 'engineHealth' | 'executions' | 'secretStore' | 'log'> {
  clock: Clock;
  finisher: Finisher;
}

/** Moves on an execution whose attempts keep failing, so that it frees its slot and is reported. */
export class StuckExecutions {
  constructor(private readonly deps: Dependencies) {}

  /** An outage of the engine or the disk is not the execution's own fault, so it starts the count again. */
  async afterFailure(key: number, failures: Failures, error: unknown): Promise<void> {
    const { engineHealth, executions } = this.deps;
    const isOutage = isStorageFailure(error) || !engineHealth.facts;
    if (isOutage || failures.began?.engineUpSince !== engineHealth.upSince)
      failures.began = isOutage ? undefined : { at: steadyNow(), engineUpSince: engineHealth.upSince };
    if (!failures.began || steadyNow() - failures.began.at < this.#limitFor(key)) return;
    if (await engineHealth.answers()) await this.#giveUp(executions.get(key), error);
    failures.began = undefined;
  }

  /** An agent that the runtime cannot see may still be doing good work, so it is left alone until it has to stop. */
  #limitFor(key: number): number {
    const now = this.deps.clock.now();
    const { state, stop_reason, stop_forced, kill_at, deadline_at } = this.deps.executions.get(key);
    if (state !== 'running') return state === 'starting' && stop_reason ? STOPPING_LIMIT_MS : LIMIT_MS;
    const mustBeGone = stop_reason ? stop_forced || now >= (kill_at ?? 0) : now >= (deadline_at ?? Infinity);
    return mustBeGone ? STOPPING_LIMIT_MS : Infinity;
  }

  async #giveUp(execution: Execution, error: unknown): Promise<void> {
    const { engine, executions, finisher, log, secretStore } = this.deps;
    const { key, sandbox, state } = execution;
    const cause =
      secretStore
        .masker(execution)
        ?.mask((error as Error).message)
        .slice(0, 500) ?? '';
    log.error({ ...idsOf(execution), cause, state }, 'gave up on an execution whose attempts kept failing');
    executions.addEvent(key, { type: 'gave_up', cause });
    if (state === 'reporting') return finisher.giveUp(execution, cause);

    if (state === 'running' && !execution.stop_reason) executions.requestStop(key, 'timeout');
    // If this fails too, the reconciler keeps trying once the execution is finished.
    if (sandbox) await within(REMOVAL_MS, engine.sandboxes.remove(sandbox)).catch(() => undefined);
    const last = executions.get(key);
    const stuck = failed(
      'container_stuck',
      `The launch kept failing: ${cause}`,
      "See the engine's own log, and start the run again.",
    );
    executions.end(last, last.stop_reason ? endingOf({ ...last, kill_at: Date.now() }, { state: 'gone' }) : stuck);
  }
}
