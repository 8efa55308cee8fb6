import { hash } from 'node:crypto';
import { type Static, type TArray, type TSchema, Type } from 'typebox';
import { parseDuration } from '../config/quantities.js';
import { StrictObject } from '../config/values.js';
import { type Faults, hasMoreValuesThan, InvalidContract, PATTERNS, schemaFaults, throwFirst } from './faults.js';

export { InvalidContract, under } from './faults.js';

export const RULES = [
  'deny_network',
  'deny_destructive_bash',
  'deny_install',
  'read_only',
  'deny_mcp_mutation',
  'deny_api_mutation',
] as const;
export type Rule = (typeof RULES)[number];

export const PRESET_NAME = '[a-z0-9][a-z0-9._-]{0,63}';
/** No valid contract has this many JSON values. Listing the faults of millions would stall the server. */
const MAX_VALUES = 10_000;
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
  command: Text(16_384, 'Run by /bin/sh in the workspace. Exit 0 passes.'),
  timeout: Optional(Type.String({ default: DEFAULT_TIMEOUT, description: 'Such as `90s`; at most 12h.' })),
  required: Optional(Type.Boolean({ default: true, description: 'Whether it blocks unless it passes.' })),
});

export const VerifierSchema = StrictObject(
  { checks: List(CheckSchema, 'Run in order.') },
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
export type Check = Required<Static<typeof CheckSchema>>;
export type Constraint = Static<typeof ConstraintSchema> & { hard: boolean };

/** A contract with its defaults filled in and its verifier copied, as an execution keeps it. */
export interface Contract {
  title: string;
  objective: string;
  criteria: Static<typeof CriterionSchema>[];
  constraint_engine: 'typed' | 'text';
  constraints: Constraint[];
  verifier: { checks: Check[] };
  require_handoff: boolean;
  budget_usd?: number;
}

function* shapeFaults(schema: TSchema, value: unknown): Generator<InvalidContract, boolean> {
  if (!hasMoreValuesThan(value, MAX_VALUES)) return yield* schemaFaults(schema, value);
  yield new InvalidContract('', 'is too large: each of its lists holds at most 64 items');
  return false;
}

function* duplicates(list: string, items: { id: string }[] = []): Faults {
  for (const [index, { id }] of items.entries()) {
    if (items.findIndex((other) => other.id === id) < index)
      yield new InvalidContract(`${list}[${index}].id`, 'is already the id of an earlier one');
  }
}

export function* verifierFaults(value: unknown): Faults {
  if (!(yield* shapeFaults(VerifierSchema, value))) return;
  const { checks = [] } = value as Partial<WrittenVerifier>;
  yield* duplicates('checks', checks);
  for (const [index, { timeout = DEFAULT_TIMEOUT }] of checks.entries()) {
    const milliseconds = parseDuration(timeout) ?? 0;
    if (milliseconds > 0 && milliseconds <= MAX_TIMEOUT_MS) continue;
    const message = 'must be a duration with units, such as 90s or 10m, of at most 12h';
    yield new InvalidContract(`checks[${index}].timeout`, message);
  }
}

function* constraintFaults({ constraints = [], constraint_engine }: WrittenContract): Faults {
  yield* duplicates('constraints', constraints);
  for (const [index, { hard, rule, allow_hosts }] of constraints.entries()) {
    if (hard && !rule && constraint_engine !== 'text') {
      const message = `is required for a hard constraint: one of ${RULES.join(', ')}`;
      yield new InvalidContract(`constraints[${index}].rule`, message);
    }
    const mayDenyNetwork = rule ? rule === 'deny_network' : constraint_engine === 'text';
    if (allow_hosts && !mayDenyNetwork)
      yield new InvalidContract(`constraints[${index}].allow_hosts`, 'goes only with the rule deny_network');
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
  if (!(yield* shapeFaults(WithoutVerifier, value))) return;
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
}

function withDefaults({ id, command, timeout = DEFAULT_TIMEOUT, required = true }: Static<typeof CheckSchema>): Check {
  // A carriage return would become part of each line's last word.
  return { id, command: command.replaceAll('\r\n', '\n'), timeout, required };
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
    verifier: { checks: (verifierOf(written, lookUp) as WrittenVerifier).checks.map(withDefaults) },
    require_handoff,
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
