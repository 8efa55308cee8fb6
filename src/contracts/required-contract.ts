import { commonHosts } from '../proxy/hosts.js';
import type { Constraint, Contract } from './contract.js';
import { networkRules } from './network/allow-list.js';

const PREFIX = 'required.';
const LONGEST_ID = 64;

/** Puts a prefix before an id. The result is a valid id that is not yet in `taken`, to which it is added. */
function prefixed(prefix: string, id: string, taken: Set<string>): string {
  let candidate = `${prefix}${id}`.slice(0, LONGEST_ID);
  for (let number = 2; taken.has(candidate); number++)
    candidate = `${candidate.slice(0, LONGEST_ID - 4)}-${String(number).padStart(3, '0')}`;
  taken.add(candidate);
  return candidate;
}

/** Puts a prefix before the ids that `applies` picks, and keeps each criterion pointing at its check. */
function withPrefix(contract: Contract, prefix: string, applies: (id: string) => boolean): Contract {
  const rename = <T extends { id: string }>(items: T[]): T[] => {
    const taken = new Set(items.map(({ id }) => id).filter((id) => !applies(id)));
    return items.map((item) => (applies(item.id) ? { ...item, id: prefixed(prefix, item.id, taken) } : item));
  };
  const checks = rename(contract.verifier.checks);
  const checkIds = new Map(contract.verifier.checks.map(({ id }, index) => [id, checks[index]?.id]));
  return {
    ...contract,
    criteria: rename(contract.criteria).map((one) => (one.check ? { ...one, check: checkIds.get(one.check) } : one)),
    constraints: rename(contract.constraints),
    verifier: { ...contract.verifier, checks },
  };
}

/** The `required_contract` setting as a run gets it. */
export function asRequired(contract: Contract): Contract {
  return withPrefix(contract, PREFIX, () => true);
}

/**
 * A run has one allow-list, with the hosts of all its constraints. So where both contracts deny the network, each
 * keeps only the hosts that the other allows too.
 */
function constraintsBeside(contract: Contract, other: Contract): Constraint[] {
  const denials = networkRules(other);
  if (denials.length === 0) return contract.constraints;
  const allowed = denials.flatMap(({ constraint }) => constraint.allow_hosts ?? []);
  return contract.constraints.map((one) =>
    one.allow_hosts ? { ...one, allow_hosts: commonHosts(one.allow_hosts, allowed) } : one,
  );
}

/** Each script gets a shell of its own, so that neither can skip the other. The result fails if either does. */
function bothSetups(first: string | undefined, second: string | undefined): string | undefined {
  if (!first || !second || first === second) return first ?? second;
  const run = (script: string): string => `/bin/sh -c '${script.replaceAll("'", "'\\''")}'`;
  return `first=0\n${run(first)} || first=$?\n${run(second)} && exit "$first"`;
}

/** Adds the result of `asRequired` to a run's own contract. Where the two differ, the stricter holds. */
export function addRequired(contract: Contract, required: Contract): Contract {
  const own = withPrefix(contract, 'own.', (id) => id.startsWith(PREFIX));
  const setup = bothSetups(own.verifier.setup, required.verifier.setup);
  const budget = Math.min(own.budget_usd ?? Infinity, required.budget_usd ?? Infinity);
  return {
    ...own,
    criteria: [...required.criteria, ...own.criteria],
    constraint_engine: required.constraint_engine === 'text' ? 'text' : own.constraint_engine,
    constraints: [...constraintsBeside(required, own), ...constraintsBeside(own, required)],
    // The required checks run first, so that the run's own cannot change the files that they judge.
    verifier: { checks: [...required.verifier.checks, ...own.verifier.checks], ...(setup && { setup }) },
    require_handoff: own.require_handoff || required.require_handoff,
    ...(required.require_pushed && { require_pushed: true }),
    ...(budget < Infinity && { budget_usd: budget }),
  };
}
