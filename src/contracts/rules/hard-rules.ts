import type { Constraint, Contract, Rule } from '../contract.js';

/** Each rule that a contract's hard constraints ask for. */
export function hardRules({ constraints }: Contract): { constraint: Constraint; rule: Rule }[] {
  return constraints.flatMap((constraint) =>
    constraint.hard && constraint.rule ? [{ constraint, rule: constraint.rule }] : [],
  );
}
