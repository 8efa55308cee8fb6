import type { Shape } from '../engine/sandboxes.js';

/** Opens the network to an offline sandbox in which no agent has run, for as long as `task` takes. */
export interface NetworkLender {
  lend<T>(sandbox: string, task: (proxyVariables: Map<string, string>) => Promise<T>): Promise<T>;
}

/** Calls `task` with the variables by which a command in the sandbox reaches the network. */
export function withNetwork<T>(
  lender: NetworkLender | undefined,
  { sandbox, shape, env }: { sandbox: string; shape: Shape; env: Map<string, string> },
  task: (env: Map<string, string>) => Promise<T>,
): Promise<T> {
  return shape.offline && lender ? lender.lend(sandbox, (added) => task(new Map([...env, ...added]))) : task(env);
}
