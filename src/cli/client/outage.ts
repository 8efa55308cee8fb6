import retry from 'p-retry';
import { CommandError } from '../exit.js';

/** Repeats `attempt` for as long as the server is away. It can call `back` to have the next outage announced too. */
export function throughOutages<T>(attempt: (back: () => void) => Promise<T>): Promise<T> {
  let announced = false;
  return retry(() => attempt(() => (announced = false)), {
    retries: Infinity,
    minTimeout: 100,
    maxTimeout: 1000,
    shouldRetry: ({ error }) => {
      if (!(error instanceof CommandError) || error.kind !== 'unreachable') return false;
      if (!announced) console.error('oz-runtime: lost the server; waiting for it to come back');
      return (announced = true);
    },
  });
}
