import { LONGEST_TIMER_MS, steadyNow } from './timers.js';

/** Wakes the one task that waits on it. A notification that comes while nothing waits ends the next wait. */
export class Notifier {
  #notified = false;
  #closed = false;
  #wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.#notified = true;
    this.#wake?.();
  };

  /** Makes every wait throw from now on, which ends the task. */
  close(): void {
    this.#closed = true;
    this.notify();
  }

  /** Returns at the next notification, or after the time given. The caller must check its condition again. */
  async wait(milliseconds = Infinity): Promise<void> {
    if (!this.#notified && !this.#closed) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (milliseconds < Infinity) timer = setTimeout(resolve, Math.min(Math.max(milliseconds, 0), LONGEST_TIMER_MS));
      });
      clearTimeout(timer);
    }
    this.#notified = false;
    if (this.#closed) throw new Error('The runtime is stopping.');
  }

  /** Waits for the whole time given, ignoring notifications. */
  async sleep(milliseconds: number): Promise<void> {
    const end = steadyNow() + milliseconds;
    while (steadyNow() < end) await this.wait(end - steadyNow());
  }

  /** Resolves to the result of `work`, or to undefined if `giveUp` is true after a notification. The work goes on. */
  async race<T>(work: Promise<T>, giveUp: () => boolean = () => false): Promise<T | undefined> {
    const progress = { settled: false };
    const settle = (): void => {
      progress.settled = true;
      this.notify();
    };
    work.then(settle, settle);
    for (;;) {
      await this.wait();
      if (progress.settled) return work;
      if (giveUp()) return undefined;
    }
  }
}
