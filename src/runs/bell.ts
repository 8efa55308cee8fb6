const LONGEST_TIMER = 2 ** 31 - 1;

/** Wakes the one task that waits on it. A ring with nobody waiting is kept for the next wait. */
export class Bell {
  #rung = false;
  #closed = false;
  #wake: (() => void) | undefined;

  readonly ring = (): void => {
    this.#rung = true;
    this.#wake?.();
  };

  /** From now on every wait throws, which unwinds the task. */
  close(): void {
    this.#closed = true;
    this.ring();
  }

  /** Returns at the next ring, or after the time given. It may return early, so the caller checks again. */
  async wait(milliseconds = Infinity): Promise<void> {
    if (!this.#rung && !this.#closed) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (milliseconds < Infinity) timer = setTimeout(resolve, Math.min(Math.max(milliseconds, 0), LONGEST_TIMER));
      });
      clearTimeout(timer);
    }
    this.#rung = false;
    if (this.#closed) throw new Error('The runtime is stopping.');
  }

  /** Waits the whole time given, whatever rings, unless the bell is closed. */
  async pause(milliseconds: number): Promise<void> {
    for (const until = Date.now() + milliseconds; Date.now() < until;) await this.wait(until - Date.now());
  }

  /** Awaits `work`, unless `giveUp` holds after a ring. The work itself goes on. */
  async race<T>(work: Promise<T>, giveUp: () => boolean): Promise<T | undefined> {
    const progress = { settled: false };
    const settle = (): void => {
      progress.settled = true;
      this.ring();
    };
    work.then(settle, settle);
    for (;;) {
      await this.wait();
      if (progress.settled) return work;
      if (giveUp()) return undefined;
    }
  }
}

/** Awaits `work` for at most the time given. The work itself goes on. */
export async function within<T>(milliseconds: number, work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), Math.min(milliseconds, LONGEST_TIMER));
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
