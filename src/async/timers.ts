import { setTimeout as sleep } from 'node:timers/promises';

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * The time in milliseconds, on a clock that starts as the system's and is never set. Use it for waits and ages that are
 * kept in memory, and `Date.now()` for times that are stored or shown.
 */
export function steadyNow(): number {
  return performance.timeOrigin + performance.now();
}

/** Resolves to the result of `work`, or to undefined if that takes longer than the time given. The work goes on. */
export async function within<T>(milliseconds: number, work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const timedOut = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), Math.min(milliseconds, LONGEST_TIMER_MS));
  });
  return Promise.race([work, timedOut]).finally(() => clearTimeout(timer));
}

/** Sleeps for the time given, or until the signal aborts. It never rejects. */
export function sleepUnlessAborted(milliseconds: number, signal: AbortSignal): Promise<void> {
  return sleep(milliseconds, undefined, { signal }).catch(() => undefined);
}

/** The wait before a retry, in milliseconds. It is `first` after no earlier failures, and doubles with each one. */
export function backOff(earlierFailures: number, first: number, longest = Infinity): number {
  return Math.min(first * 2 ** earlierFailures, longest);
}
