import { Notifier } from '../../async/notifier.js';
import { backOff } from '../../async/timers.js';
import { isStorageFailure } from '../../db/database.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { Core } from '../core.js';
import type { Workspaces } from '../sandboxes/workspaces.js';
import { idsOf } from '../store/execution.js';
import type { Finisher } from './finisher.js';
import type { Launcher } from './launcher.js';
import type { Failures, StuckExecutions } from './stuck-executions.js';
import type { Supervisor } from './supervisor.js';

interface Dependencies extends Pick<Core, 'executions' | 'engineHealth' | 'log'> {
  launcher: Launcher;
  supervisor: Supervisor;
  finisher: Finisher;
  stuck: StuckExecutions;
  workspaces: Workspaces;
}

/**
 * Runs one loop for each execution that has left the queue. The loop reads the stored state, calls the class that
 * handles that state, and reads again. So recovery from an error or a crash takes the same path as a first try.
 */
export class ExecutionRunners {
  readonly #active = new Map<number, { notifier: Notifier; done: Promise<void> }>();
  #stopping = false;

  constructor(private readonly deps: Dependencies) {}

  /** Makes an execution's loop look at its state again, and starts the loop if there is none. */
  wake(key: number): void {
    this.#active.get(key)?.notifier.notify();
    if (this.#active.has(key) || this.#stopping) return;
    const notifier = new Notifier();
    const done = this.#run(key, notifier)
      .catch((err: unknown) => this.#logError({ err, key }, 'an execution was dropped'))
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

  async #run(key: number, notifier: Notifier): Promise<void> {
    const { executions, engineHealth, launcher, supervisor, finisher, workspaces, log } = this.deps;
    let failures: Failures = { count: 0 };
    while (!this.#stopping) {
      const execution = executions.get(key);
      const { state } = execution;
      if (state === 'queued') return;
      if (state === 'finished') {
        return workspaces
          .cleanUp(execution)
          .catch((err: unknown) => log.debug({ ...idsOf(execution), err }, 'left to the sweep'));
      }
      try {
        if (state === 'starting') await launcher.launch(execution, notifier);
        if (state === 'running') await supervisor.supervise(execution, notifier);
        if (state === 'reporting') await finisher.finish(execution, notifier);
        failures = { count: 0 };
      } catch (err) {
        if (err instanceof EngineUnavailable) engineHealth.recheck();
        else this.#logError({ ...idsOf(execution), err, state }, 'an attempt failed and will be retried');
        await this.#afterFailure(key, notifier, failures, err).catch((cause: unknown) =>
          this.#logError({ ...idsOf(execution), err: cause, state }, 'cannot act on a failed attempt'),
        );
        await notifier.sleep(backOff(failures.count++, 50, 5000));
      }
    }
  }

  async #afterFailure(key: number, notifier: Notifier, failures: Failures, error: unknown): Promise<void> {
    const { executions, stuck, supervisor } = this.deps;
    await stuck.afterFailure(key, failures, error);
    const { state, sandbox } = executions.get(key);
    if (isStorageFailure(error) && state === 'starting' && sandbox) await supervisor.stopIfDue(key, sandbox, notifier);
  }

  /** Stopping makes every wait throw, which is not worth a line in the log. */
  #logError(fields: object, message: string): void {
    if (!this.#stopping) this.deps.log.error(fields, message);
  }
}
