import type { Logger } from 'pino';
import { EngineUnavailable } from '../engine/engine.js';
import { Bell } from './bell.js';

interface Schedule {
  /** The longest time between two rounds. */
  every: number;
  /** How long to wait after being hurried, so that several calls make one round. */
  settle?: number;
}

/** Background loops. A round that fails is logged, and the next one comes all the same. */
export class Chores {
  readonly #loops: { bell: Bell; done: Promise<void> }[] = [];

  constructor(private readonly log: Logger) {}

  /** Starts a loop, and returns a function that brings its next round forward. */
  start(name: string, { every, settle = 0 }: Schedule, round: () => unknown): () => void {
    const bell = new Bell();
    const loop = async (): Promise<void> => {
      for (;;) {
        await bell.wait(every);
        if (settle > 0) await bell.pause(settle);
        try {
          await round();
        } catch (err) {
          this.log[err instanceof EngineUnavailable ? 'debug' : 'warn']({ err }, `${name} failed`);
        }
      }
    };
    // A loop ends only by its bell being closed.
    this.#loops.push({ bell, done: loop().catch(() => undefined) });
    return bell.ring;
  }

  async stop(): Promise<void> {
    for (const { bell } of this.#loops) bell.close();
    await Promise.all(this.#loops.map(({ done }) => done));
  }
}
