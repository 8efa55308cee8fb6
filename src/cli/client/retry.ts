import retry from 'p-retry';
import { CommandError } from '../exit.js';

/** Repeats `attempt` while the server is unreachable. An outage is announced once, until `reconnected` is called. */
export function retryWhileUnreachable<T>(attempt: (reconnected: () => void) => Promise<T>): Promise<T> {
  let announced = false;
  return retry(() => attempt(() => (announced = false)), {
    retries: Infinity,
    minTimeout: 100,
    maxTimeout: 1000,
    shouldRetry: ({ error }) => {
      if (!(error instanceof CommandError) || error.kind !== 'unreachable') return false;
      if (!announced) console.error('oz-runtime: lost the server; waiting for it to come back');
      announced = true;
      return true;
    },
  });
}
