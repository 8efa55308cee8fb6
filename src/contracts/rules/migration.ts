import type { Rule, WrittenContract } from '../contract.js';
import { judgesCommands } from './allow-commands.js';
import { inferRules } from './inference.js';

const MAX_ID_LENGTH = 64;

export interface Migration {
  contract: WrittenContract;
  /** False if the contract was typed already. */
  changed: boolean;
  migrated: { id: string; from: string; rule: Rule }[];
  unmigrated: { id: string; reason: string }[];
}

/** Turns a valid contract's inferred rules into typed ones, and reports whatever could not be kept as it was. */
export function migrateRules(written: WrittenContract): Migration {
  const changed = written.constraint_engine === 'text';
  const result: Migration = { contract: written, changed, migrated: [], unmigrated: [] };
  if (!changed) return result;

  const taken = new Set(written.constraints?.map(({ id }) => id));
  const unusedId = (from: string, rule: Rule, attempt = 1): string => {
    const suffix = `.${rule}${attempt > 1 ? attempt : ''}`;
    const id = from.slice(0, MAX_ID_LENGTH - suffix.length) + suffix;
    if (taken.has(id)) return unusedId(from, rule, attempt + 1);
    taken.add(id);
    return id;
  };

  const constraints = written.constraints?.flatMap((constraint) => {
    if (constraint.rule) return [constraint];
    const { allow_hosts, allow_commands, ...rest } = constraint;
    const { id: from, hard } = rest;
    const inferred = inferRules(rest.description);
    const rules = hard ? inferred : [];
    const report = (reason: string): number => result.unmigrated.push({ id: from, reason });
    if (allow_hosts && !rules.includes('deny_network'))
      report(`Its allow_hosts (${allow_hosts.join(', ')}) were left out, since it does not become deny_network.`);
    if (allow_commands && !rules.some(judgesCommands))
      report(
        `Its allow_commands (${allow_commands.join(', ')}) were left out, since it gets no rule that judges commands.`,
      );
    if (!hard) {
      const advice = inferred.length > 0 ? ` To enforce it, give it a rule: ${inferred.join(', ')}.` : '';
      report(`It is soft, so it gets no rule: the agent is told, and nothing enforces it.${advice}`);
      return [rest];
    }
    if (rules.length === 0) {
      report('No rule matches its description, so it is now soft: the agent is told, and nothing enforces it.');
      return [{ ...rest, hard: false }];
    }
    return rules.map((rule, index) => {
      const id = index === 0 ? from : unusedId(from, rule);
      result.migrated.push({ id, from, rule });
      return {
        ...rest,
        id,
        rule,
        ...(rule === 'deny_network' && allow_hosts && { allow_hosts }),
        ...(judgesCommands(rule) && allow_commands && { allow_commands }),
      };
    });
  });
  return { ...result, contract: { ...written, constraint_engine: 'typed', ...(constraints && { constraints }) } };
}
