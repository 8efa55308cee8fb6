import type { Logger } from 'pino';
import { Notifier } from '../../async/notifier.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { EngineHealth } from '../scheduling/engine-health.js';
import { idsOf } from '../store/execution.js';
import type { Executions } from '../store/executions.js';
import type { Finisher } from './finisher.js';
import type { Launcher } from './launcher.js';
import type { Supervisor } from './supervisor.js';

interface Dependencies {
  executions: Executions;
  engineHealth: EngineHealth;
  launcher: Launcher;
  supervisor: Supervisor;
  finisher: Finisher;
  log: Logger;
}

/**
 * One task for each execution that has left the queue. It reads the stored state, takes that state's step, and reads
 * again; so after an error, or a crash, going on is the same as starting.
 */
export class ExecutionRunners {
  readonly #active = new Map<number, { notifier: Notifier; done: Promise<void> }>();
  #stopping = false;

  constructor(private readonly deps: Dependencies) {}

  /** Has an execution look again at what it should do, starting its task if need be. */
  prompt(key: number): void {
    const active = this.#active.get(key);
    if (active || this.#stopping) return active?.notifier.notify();
    const notifier = new Notifier();
    const done = this.#drive(key, notifier)
      .catch((err: unknown) => void (this.#stopping || this.deps.log.error({ err, key }, 'an execution was dropped')))
      .finally(() => this.#active.delete(key));
    this.#active.set(key, { notifier, done });
  }

  isActive(key: number): boolean {
    return this.#active.has(key);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    const all = [...this.#active.values()];
    for (const { notifier } of all) notifier.close();
    await Promise.all(all.map(({ done }) => done));
  }

  async #drive(key: number, notifier: Notifier): Promise<void> {
    const { executions, engineHealth, launcher, supervisor, finisher, log } = this.deps;
    const steps = { starting: launcher, running: supervisor, reporting: finisher };
    for (let failures = 0; !this.#stopping;) {
      const execution = executions.get(key);
      if (execution.state === 'queued') return;
      if (execution.state === 'finished') {
        return finisher
          .removeSandbox(execution)
          .catch((err: unknown) => log.debug({ ...idsOf(execution), err }, 'left to the sweep'));
      }
      try {
        await steps[execution.state].step(execution, notifier);
        failures = 0;
      } catch (err) {
        if (err instanceof EngineUnavailable) engineHealth.recheck();
        else if (!this.#isStopping())
          log.error({ ...idsOf(execution), err, state: execution.state }, 'a step failed and will be retried');
        await notifier.sleep(Math.min(50 * 2 ** failures++, 5000));
      }
    }
  }

  #isStopping(): boolean {
    return this.#stopping;
  }
}
