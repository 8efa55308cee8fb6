import type { Constraint, Contract, Rule } from '../contract.js';
import { rulesOf } from './inference.js';

export interface HardRule {
  constraint: Constraint;
  rule: Rule;
}

/** Lists the rules of a contract's hard constraints. Under the text engine, a constraint can have several or none. */
export function hardRules({ constraints }: Contract): HardRule[] {
  return constraints.flatMap((constraint) =>
    constraint.hard ? rulesOf(constraint).map((rule) => ({ constraint, rule })) : [],
  );
}
