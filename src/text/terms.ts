/** A command that a verifier runs. */
export interface VerifierCommand {
  id: string;
  command: string;
  cwd?: string;
}

/** No check can have this id, since an id has no brackets. */
export const SETUP_ID = '(setup)';

/** Every command that a verifier can run, in order. Whatever shows a verifier for review lists these. */
export function commandsOf<Check extends VerifierCommand>(verifier: {
  checks: Check[];
  setup?: string;
}): (Check | VerifierCommand)[] {
  const { checks, setup } = verifier;
  return setup === undefined ? checks : [{ id: SETUP_ID, command: setup }, ...checks];
}

export const MUST_BE_PUSHED = 'The work must be committed and pushed.';

export interface RuleOptions {
  paths?: string[];
  allow_additions?: boolean;
  allow_commands?: string[];
  allow_hosts?: string[];
}

/** What a constraint sets besides its rule, as labelled lists. An empty list is left out. */
export function ruleOptions(constraint: RuleOptions): [label: string, values: string[]][] {
  const { paths = [], allow_additions, allow_commands = [], allow_hosts = [] } = constraint;
  const options: [string, string[]][] = [
    [allow_additions ? 'Protected paths (additions pass)' : 'Protected paths', paths],
    ['Allowed commands', allow_commands],
    ['Allowed hosts', allow_hosts],
  ];
  return options.filter(([, values]) => values.length > 0);
}

/** A constraint's rule, and whether it is only told to the agent. A constraint is hard by default if it has a rule. */
export function constraintTags({ rule, hard = rule !== undefined }: { rule?: string; hard?: boolean }): string[] {
  return [...(rule ? [rule] : []), ...(hard ? [] : ['not enforced'])];
}
