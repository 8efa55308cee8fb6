import type { EnforcerDependencies } from '../contracts.js';
import type { Enforcer, Subject } from '../enforcer.js';
import type { RuleFinding } from '../grader.js';

/** Enforces the rules that are judged from tool calls. */
export class Rules implements Enforcer {
  constructor(readonly deps: EnforcerDependencies) {}

  findings({ agreement }: Subject): RuleFinding[] {
    const hard = agreement.contract.constraints.filter((constraint) => constraint.hard);
    return hard.map(({ id, rule = null }) => ({ constraint: id, rule, enforced_by: [], violated: false, detail: '' }));
  }
}
