import type { EnforcerDependencies } from '../contracts.js';
import type { Enforcer } from '../enforcer.js';

export class Checkpoints implements Enforcer {
  constructor(readonly deps: EnforcerDependencies) {}

  start(): void {
    return undefined;
  }

  stop(): void {
    return undefined;
  }

  beforeTool(): undefined {
    return undefined;
  }
}
