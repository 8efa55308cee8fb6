import type { Logger } from 'pino';
import { Notifier } from '../../async/notifier.js';
import { EngineUnavailable } from '../../engine/errors.js';

interface Schedule {
  /** The longest time between two runs of the task. */
  interval: number;
  /** How long to wait before each run, so that several triggers share one. */
  debounce?: number;
}

export interface PeriodicTask {
  /** Runs the task now, or once more if it is running. */
  trigger: () => void;
}

/** Runs tasks in the background. A run that fails is logged, and the next one still comes. */
export class PeriodicTasks {
  readonly #loops: { notifier: Notifier; done: Promise<void> }[] = [];

  constructor(private readonly log: Logger) {}

  start(name: string, { interval, debounce = 0 }: Schedule, task: () => unknown): PeriodicTask {
    const notifier = new Notifier();
    const loop = async (): Promise<void> => {
      for (;;) {
        await notifier.wait(interval);
        await notifier.sleep(debounce);
        try {
          await task();
        } catch (err) {
          this.log[err instanceof EngineUnavailable ? 'debug' : 'warn']({ err }, `${name} failed`);
        }
      }
    };
    // The loop rejects only when its notifier is closed.
    this.#loops.push({ notifier, done: loop().catch(() => undefined) });
    return { trigger: notifier.notify };
  }

  async stop(): Promise<void> {
    for (const { notifier } of this.#loops) notifier.close();
    await Promise.all(this.#loops.map(({ done }) => done));
  }
}
