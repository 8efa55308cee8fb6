import { createContext, Script } from 'node:vm';

const CALL = new Script('work()');
const context = createContext({});

/** Runs synchronous work, and throws if it takes too long. Only `vm` can interrupt synchronous code. */
export function withDeadline(milliseconds: number, work: () => void): void {
  context.work = work;
  try {
    CALL.runInContext(context, { timeout: milliseconds });
  } finally {
    context.work = undefined;
  }
}
