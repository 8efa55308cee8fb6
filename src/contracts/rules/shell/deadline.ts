import { createContext, Script } from 'node:vm';

const CALL = new Script('work()');
const context = createContext({});

/** Runs synchronous work, and throws RangeError if it takes too long. Only V8 can stop a parser in mid-word. */
export function withDeadline(milliseconds: number, work: () => void): void {
  context.work = work;
  try {
    CALL.runInContext(context, { timeout: milliseconds });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT'
      ? new RangeError('Too slow.')
      : error;
  } finally {
    context.work = undefined;
  }
}
