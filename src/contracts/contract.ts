import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { type Static, type TArray, type TSchema, Type } from 'typebox';
import { parseDuration } from '../config/quantities.js';
import { StrictObject } from '../config/values.js';
import { WORKSPACE } from '../engine/sandboxes.js';
import { type Faults, InvalidContract, PATTERNS, schemaFaults, throwFirst } from './faults.js';
import { COMMAND_RULES, judgesCommands, patternFault } from './rules/allow-commands.js';

export { InvalidContract, under } from './faults.js';

export const RULES = [
  'deny_network',
  'deny_destructive_bash',
  'deny_install',
  'read_only',
  'deny_mcp_mutation',
  'deny_api_mutation',
  'protect_paths',
] as const;
export type Rule = (typeof RULES)[number];

export const PRESET_NAME = '[a-z0-9][a-z0-9._-]{0,63}';
/** Each pattern of `allow_commands` is parsed whenever its contract is read, so their joint length is limited. */
const MAX_PATTERN_CHARACTERS = 64_000;
const DEFAULT_TIMEOUT = '10m';
const MAX_TIMEOUT_MS = 12 * 3_600_000;

const { Optional } = Type;
const List = <T extends TSchema>(item: T, description: string): TArray<T> =>
  Type.Array(item, { maxItems: 64, description });
const Text = (maxLength: number, description: string): ReturnType<typeof Type.String> =>
  Type.String({ maxLength, pattern: PATTERNS.text, description });
const Id = Type.String({ pattern: PATTERNS.id, description: 'Up to 64 letters, digits and . _ -' });

const PresetReference = Type.String({
  pattern: `^${PRESET_NAME}(@v?[1-9][0-9]{0,8})?$`,
  description: "A preset's name, for its latest version, or `name@2`.",
});

const CheckSchema = StrictObject({
  id: Id,
  command: Text(16_384, 'Run by /bin/sh. Exit 0 passes.'),
  cwd: Optional(
    Text(1000, 'Where it starts, relative to /workspace. By default, the sole repository, or else /workspace.'),
  ),
  timeout: Optional(Type.String({ default: DEFAULT_TIMEOUT, description: 'Such as `90s`; at most 12h.' })),
  required: Optional(Type.Boolean({ default: true, description: 'Whether it blocks unless it passes.' })),
});

export const VerifierSchema = StrictObject(
  {
    checks: List(CheckSchema, 'Run in order.'),
    setup: Optional(Text(16_384, 'Run before the checks, in a sandbox that lacks what the agent had installed.')),
  },
  'The commands that decide whether the work is done.',
);

const CriterionSchema = StrictObject({
  id: Id,
  description: Text(1000, 'What must hold.'),
  check: Optional({ ...Id, description: 'The check that proves it.' } as typeof Id),
});

const ConstraintSchema = StrictObject({
  id: Id,
  description: Text(1000, 'What the agent must not do.'),
  hard: Optional(
    Type.Boolean({ description: 'Enforced, and not only told to the agent. By default, if it has a rule.' }),
  ),
  rule: Optional(Type.Enum(RULES)),
  allow_hosts: Optional(List(Type.String({ pattern: PATTERNS.host }), 'More hosts that `deny_network` lets through.')),
  allow_commands: Optional(List(Text(1000, 'A pattern.'), 'Patterns of single commands that the rule lets through.')),
  paths: Optional(List(Text(1000, 'A glob.'), 'The files that `protect_paths` protects, in any repository.')),
  allow_additions: Optional(
    Type.Boolean({ description: 'Whether `protect_paths` lets new files and added lines pass.' }),
  ),
});

const terms = {
  title: Text(200, 'A name for people.'),
  objective: Text(4000, 'What is true when the work is done.'),
  criteria: Optional(List(CriterionSchema, 'The parts of the objective.')),
  constraint_engine: Optional(
    Type.Enum(['typed', 'text'], {
      default: 'typed',
      description: 'With `text`, rules are inferred from the descriptions.',
    }),
  ),
  constraints: Optional(List(ConstraintSchema, 'Limits on how the work is done.')),
  require_handoff: Optional(
    Type.Boolean({ default: true, description: 'Whether the agent must hand its result over.' }),
  ),
  require_pushed: Optional(
    Type.Boolean({ default: false, description: 'Whether the work must be committed, and pushed to its remote.' }),
  ),
  budget_usd: Optional(
    Type.Number({ exclusiveMinimum: 0, description: 'The run is cancelled when its cost at Warp passes this.' }),
  ),
};

export const ContractSchema = StrictObject(
  { ...terms, verifier: Optional(Type.Union([VerifierSchema, PresetReference])) },
  'What done means.',
);

export type WrittenVerifier = Static<typeof VerifierSchema>;
export type WrittenContract = Static<typeof ContractSchema>;
export type Check = Static<typeof CheckSchema> & { timeout: string; required: boolean };
export type Constraint = Static<typeof ConstraintSchema> & { hard: boolean };

/** A contract with its defaults filled in and its verifier copied, as an execution keeps it. */
export interface Contract {
  title: string;
  objective: string;
  criteria: Static<typeof CriterionSchema>[];
  constraint_engine: 'typed' | 'text';
  constraints: Constraint[];
  verifier: { checks: Check[]; setup?: string };
  require_handoff: boolean;
  require_pushed?: boolean;
  budget_usd?: number;
}

function* duplicates(list: string, items: { id: string }[] = []): Faults {
  for (const [index, { id }] of items.entries()) {
    if (items.findIndex((other) => other.id === id) < index)
      yield new InvalidContract(`${list}[${index}].id`, 'is already the id of an earlier one');
  }
}

/** A check's `cwd` as a path relative to the workspace, or undefined if it lies outside. */
export function workspaceFolder(cwd: string): string | undefined {
  const folder = posix.relative(WORKSPACE, posix.resolve(WORKSPACE, cwd.trim()));
  return folder.split('/')[0] === '..' ? undefined : folder || '.';
}

export function* verifierFaults(value: unknown): Faults {
  if (!(yield* schemaFaults(VerifierSchema, value))) return;
  const { checks = [] } = value as Partial<WrittenVerifier>;
  yield* duplicates('checks', checks);
  for (const [index, { timeout = DEFAULT_TIMEOUT, cwd }] of checks.entries()) {
    if (cwd !== undefined && workspaceFolder(cwd) === undefined)
      yield new InvalidContract(`checks[${index}].cwd`, 'must be a folder in /workspace, such as shop or shop/web');
    const milliseconds = parseDuration(timeout) ?? 0;
    if (milliseconds > 0 && milliseconds <= MAX_TIMEOUT_MS) continue;
    const message = 'must be a duration with units, such as 90s or 10m, of at most 12h';
    yield new InvalidContract(`checks[${index}].timeout`, message);
  }
}

function* constraintFaults({ constraints = [], constraint_engine }: WrittenContract): Faults {
  yield* duplicates('constraints', constraints);
  for (const [index, constraint] of constraints.entries()) {
    const { hard, rule, allow_hosts, paths } = constraint;
    if (hard && !rule && constraint_engine !== 'text') {
      const message = `is required for a hard constraint: one of ${RULES.join(', ')}`;
      yield new InvalidContract(`constraints[${index}].rule`, message);
    }
    const mayDenyNetwork = rule ? rule === 'deny_network' : constraint_engine === 'text';
    if (allow_hosts && !mayDenyNetwork)
      yield new InvalidContract(`constraints[${index}].allow_hosts`, 'goes only with the rule deny_network');
    if (constraint.allow_commands && !(rule ? judgesCommands(rule) : constraint_engine === 'text')) {
      const message = `goes only with a rule that judges commands: ${COMMAND_RULES.join(', ')}`;
      yield new InvalidContract(`constraints[${index}].allow_commands`, message);
    }
    if (rule === 'protect_paths' && !paths?.some((path) => !path.trim().startsWith('!')))
      yield new InvalidContract(
        `constraints[${index}].paths`,
        'must name what protect_paths protects, such as test/**',
      );
    for (const field of ['paths', 'allow_additions'] as const) {
      if (constraint[field] !== undefined && rule !== 'protect_paths')
        yield new InvalidContract(`constraints[${index}].${field}`, 'goes only with the rule protect_paths');
    }
  }
}

function* commandPatternFaults({ constraints = [] }: WrittenContract): Faults {
  let characters = 0;
  for (const [index, { allow_commands = [] }] of constraints.entries()) {
    for (const [at, pattern] of allow_commands.entries()) {
      const field = `constraints[${index}].allow_commands[${at}]`;
      characters += pattern.length;
      if (characters > MAX_PATTERN_CHARACTERS) {
        yield new InvalidContract(field, "takes the contract's patterns over their joint limit of 64,000 characters");
        return;
      }
      const fault = patternFault(pattern);
      if (fault) yield new InvalidContract(field, fault);
    }
  }
}

const WithoutVerifier = StrictObject({ ...terms, verifier: Optional(Type.Unknown()) });

/** Returns a verifier preset's content, or throws InvalidContract. */
type VerifierLookup = (reference: string) => unknown;

function verifierOf({ verifier = { checks: [] } }: WrittenContract, lookUp: VerifierLookup): unknown {
  return typeof verifier === 'string' ? lookUp(verifier) : verifier;
}

/** Yields every fault of a contract as it was written. */
export function* contractFaults(value: unknown, lookUp: VerifierLookup): Faults {
  if (!(yield* schemaFaults(WithoutVerifier, value))) return;
  const written = value as WrittenContract;
  let verifier: unknown;
  let faults: InvalidContract[];
  try {
    verifier = verifierOf(written, lookUp);
    faults = [...verifierFaults(verifier)];
  } catch (error) {
    if (!(error instanceof InvalidContract)) throw error;
    faults = [error];
  }
  yield* faults.map((fault) => fault.within('verifier'));

  yield* duplicates('criteria', written.criteria);
  for (const [index, { check }] of written.criteria?.entries() ?? []) {
    if (
      faults.length === 0 &&
      check !== undefined &&
      !(verifier as WrittenVerifier).checks.some(({ id }) => id === check)
    )
      yield new InvalidContract(`criteria[${index}].check`, "must be the id of one of the verifier's checks");
  }
  yield* constraintFaults(written);
  yield* commandPatternFaults(written);
}

/** A carriage return would become part of each line's last word. */
const withUnixLineEnds = (script: string): string => script.replaceAll('\r\n', '\n');

function withDefaults({ checks, setup }: WrittenVerifier): Contract['verifier'] {
  return {
    checks: checks.map(({ timeout = DEFAULT_TIMEOUT, required = true, ...check }) => ({
      ...check,
      command: withUnixLineEnds(check.command),
      timeout,
      required,
    })),
    ...(setup && { setup: withUnixLineEnds(setup) }),
  };
}

/** Validates a contract as it was written, and fills in its defaults. */
export function readContract(value: unknown, lookUp: VerifierLookup): Contract {
  throwFirst(contractFaults(value, lookUp));
  const written = value as WrittenContract;
  const { title, objective, criteria = [], constraint_engine = 'typed', require_handoff = true, budget_usd } = written;
  return {
    title,
    objective,
    criteria,
    constraint_engine,
    constraints: (written.constraints ?? []).map((one) => ({ ...one, hard: one.hard ?? one.rule !== undefined })),
    verifier: withDefaults(verifierOf(written, lookUp) as WrittenVerifier),
    require_handoff,
    ...(written.require_pushed && { require_pushed: true }),
    ...(budget_usd && { budget_usd }),
  };
}

/** Hashes JSON. The order of its keys makes no difference. */
export function digestOf(value: unknown): string {
  const sorted = (_key: string, node: unknown): unknown =>
    typeof node === 'object' && node && !Array.isArray(node)
      ? Object.fromEntries(Object.entries(node).sort(([a], [b]) => (a < b ? -1 : 1)))
      : node;
  return `sha256:${hash('sha256', JSON.stringify(value, sorted))}`;
}
