import type { Logger } from 'pino';
import { EngineUnavailable } from '../../engine/engine.js';
import { Bell } from '../bell.js';
import type { EngineLink } from '../engine-link.js';
import { idsOf } from '../execution.js';
import type { Executions } from '../executions.js';
import type { Closer } from './closer.js';
import type { Launcher } from './launcher.js';
import type { Supervisor } from './supervisor.js';

interface Dependencies {
  executions: Executions;
  link: EngineLink;
  launcher: Launcher;
  supervisor: Supervisor;
  closer: Closer;
  log: Logger;
}

/**
 * One task for each execution that has left the queue. It reads the stored state, takes that state's step, and reads
 * again; so after an error, or a crash, going on is the same as starting.
 */
export class Drivers {
  readonly #active = new Map<number, { bell: Bell; done: Promise<void> }>();
  #stopping = false;

  constructor(private readonly deps: Dependencies) {}

  /** Has an execution look again at what it should do, starting its task if need be. */
  prompt(key: number): void {
    const active = this.#active.get(key);
    if (active || this.#stopping) return active?.bell.ring();
    const bell = new Bell();
    const done = this.#drive(key, bell)
      .catch((err: unknown) => void (this.#stopping || this.deps.log.error({ err, key }, 'an execution was dropped')))
      .finally(() => this.#active.delete(key));
    this.#active.set(key, { bell, done });
  }

  isActive(key: number): boolean {
    return this.#active.has(key);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    const all = [...this.#active.values()];
    for (const { bell } of all) bell.close();
    await Promise.all(all.map(({ done }) => done));
  }

  async #drive(key: number, bell: Bell): Promise<void> {
    const { executions, link, launcher, supervisor, closer, log } = this.deps;
    const steps = { starting: launcher, running: supervisor, reporting: closer };
    for (let failures = 0; !this.#stopping;) {
      const execution = executions.get(key);
      if (execution.state === 'queued') return;
      if (execution.state === 'finished') {
        return closer
          .removeSandbox(execution)
          .catch((err: unknown) => log.debug({ ...idsOf(execution), err }, 'left to the sweep'));
      }
      try {
        await steps[execution.state].step(execution, bell);
        failures = 0;
      } catch (err) {
        if (err instanceof EngineUnavailable) link.doubt();
        else if (!this.#isStopping())
          log.error({ ...idsOf(execution), err, state: execution.state }, 'a step failed and will be retried');
        await bell.pause(Math.min(50 * 2 ** failures++, 5000));
      }
    }
  }

  #isStopping(): boolean {
    return this.#stopping;
  }
}
