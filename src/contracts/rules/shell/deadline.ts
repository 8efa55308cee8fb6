import { createContext, Script } from 'node:vm';

const CALL = new Script('work()');
const context = createContext({});

/** Runs synchronous work, and throws RangeError if it takes too long. Only `vm` can interrupt synchronous code. */
export function withDeadline(milliseconds: number, work: () => void): void {
  context.work = work;
  try {
    CALL.runInContext(context, { timeout: milliseconds });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw new RangeError('Too slow.');
    throw error;
  } finally {
    context.work = undefined;
  }
}
