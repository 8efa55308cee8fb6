import type { Logger } from 'pino';
import { EngineUnavailable } from '../../engine/errors.js';
import { Notifier } from '../../async/notifier.js';

interface Schedule {
  /** The longest time between two rounds. */
  every: number;
  /** How long to wait after being hurried, so that several calls make one round. */
  settle?: number;
}

/** Background loops. A round that fails is logged, and the next one comes all the same. */
export class PeriodicTasks {
  readonly #loops: { notifier: Notifier; done: Promise<void> }[] = [];

  constructor(private readonly log: Logger) {}

  /** Starts a loop, and returns a function that brings its next round forward. */
  start(name: string, { every, settle = 0 }: Schedule, round: () => unknown): () => void {
    const notifier = new Notifier();
    const loop = async (): Promise<void> => {
      for (;;) {
        await notifier.wait(every);
        if (settle > 0) await notifier.sleep(settle);
        try {
          await round();
        } catch (err) {
          this.log[err instanceof EngineUnavailable ? 'debug' : 'warn']({ err }, `${name} failed`);
        }
      }
    };
    // A loop ends only by its bell being closed.
    this.#loops.push({ notifier, done: loop().catch(() => undefined) });
    return notifier.notify;
  }

  async stop(): Promise<void> {
    for (const { notifier } of this.#loops) notifier.close();
    await Promise.all(this.#loops.map(({ done }) => done));
  }
}
