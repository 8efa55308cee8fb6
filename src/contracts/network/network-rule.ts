import type { EnforcerDependencies } from '../contracts.js';
import type { Enforcer } from '../enforcer.js';

export class NetworkRule implements Enforcer {
  constructor(readonly deps: EnforcerDependencies) {}

  beforeTool(): undefined {
    return undefined;
  }
}
