import type { Constraint, Contract, Rule } from '../contract.js';
import { rulesOf } from './inference.js';

export interface HardRule {
  constraint: Constraint;
  rule: Rule;
}

/** Each rule that a contract's hard constraints ask for. Only under the text engine can one lack a rule of its own. */
export function hardRules({ constraints }: Contract): HardRule[] {
  return constraints.flatMap((constraint) =>
    constraint.hard ? rulesOf(constraint).map((rule) => ({ constraint, rule })) : [],
  );
}
