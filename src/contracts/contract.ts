import { hash } from 'node:crypto';
import { type Static, type TArray, type TObject, type TProperties, type TSchema, Type } from 'typebox';
import { parseDuration } from '../config/quantities.js';
import { exceeds, type Faults, InvalidContract, schemaFaults, throwFirst } from './faults.js';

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
/** More than the fullest valid contract has. Listing the faults of millions would stall the server. */
const MOST_VALUES = 10_000;
const DEFAULT_TIMEOUT = '10m';
const LONGEST_TIMEOUT_MS = 12 * 3_600_000;

const { Optional } = Type;
// Unknown fields are refused, since a misspelt rule must not vanish.
const Closed = <P extends TProperties>(properties: P, description?: string): TObject<P> =>
  Type.Object(properties, { additionalProperties: false, ...(description && { description }) });
const List = <T extends TSchema>(item: T, description: string): TArray<T> =>
  Type.Array(item, { maxItems: 64, description });
const Words = (maxLength: number, description: string): ReturnType<typeof Type.String> =>
  Type.String({ maxLength, pattern: '^\\s*[^\\s\\x00][^\\x00]*$', description });
const Id = Type.String({ pattern: '^[\\w.-]{1,64}$', description: 'Up to 64 letters, digits and . _ -' });

export const PresetReference = Type.String({
  pattern: `^${PRESET_NAME}(@v?[1-9][0-9]{0,8})?$`,
  description: "A preset's name, for its latest version, or `name@2`.",
});

export const VerifierSchema = Closed(
  {
    checks: List(
      Closed({
        id: Id,
        command: Words(16_384, 'Run by /bin/sh in the workspace. Exit 0 passes.'),
        timeout: Optional(Type.String({ default: DEFAULT_TIMEOUT, description: 'Such as `90s`; at most 12h.' })),
        required: Optional(Type.Boolean({ default: true, description: 'Whether it blocks unless it passes.' })),
      }),
      'Run in order.',
    ),
  },
  'The commands that decide whether the work is done.',
);

const terms = {
  title: Words(200, 'A name for people.'),
  objective: Words(4000, 'What is true when the work is done.'),
  criteria: Optional(
    List(
      Closed({
        id: Id,
        description: Words(1000, 'What must hold.'),
        check: Optional({ ...Id, description: 'The check that proves it.' } as typeof Id),
      }),
      'The parts of the objective.',
    ),
  ),
  constraint_engine: Optional(
    Type.Enum(['typed', 'text'], {
      default: 'typed',
      description: 'With `text`, rules are inferred from the descriptions.',
    }),
  ),
  constraints: Optional(
    List(
      Closed({
        id: Id,
        description: Words(1000, 'What the agent must not do.'),
        hard: Optional(
          Type.Boolean({ description: 'Enforced, and not only told to the agent. By default, if it has a rule.' }),
        ),
        rule: Optional(Type.Enum(RULES)),
        allow_hosts: Optional(
          List(
            Type.String({ pattern: '^(\\*\\.)?[A-Za-z0-9.-]{1,253}(:[0-9]{1,5})?$' }),
            'More hosts that `deny_network` lets through.',
          ),
        ),
      }),
      'Limits on how the work is done.',
    ),
  ),
  require_handoff: Optional(
    Type.Boolean({ default: true, description: 'Whether the agent must hand its result over.' }),
  ),
  budget_usd: Optional(
    Type.Number({ exclusiveMinimum: 0, description: 'The run is cancelled when its cost at Warp passes this.' }),
  ),
};

export const ContractSchema = Closed(
  { ...terms, verifier: Optional(Type.Union([VerifierSchema, PresetReference])) },
  'What done means.',
);

export type WrittenVerifier = Static<typeof VerifierSchema>;
export type WrittenContract = Static<typeof ContractSchema>;
export type Check = Required<WrittenVerifier['checks'][number]>;
export type Criterion = NonNullable<WrittenContract['criteria']>[number];
export type Constraint = NonNullable<WrittenContract['constraints']>[number] & { hard: boolean };

/** A contract with its defaults filled in and its verifier copied, as an execution keeps it. */
export interface Contract {
  title: string;
  objective: string;
  criteria: Criterion[];
  constraint_engine: 'typed' | 'text';
  constraints: Constraint[];
  verifier: { checks: Check[] };
  require_handoff: boolean;
  budget_usd?: number;
}

function* shapeFaults(schema: TSchema, value: unknown): Generator<InvalidContract, boolean> {
  if (!exceeds(value, MOST_VALUES)) return yield* schemaFaults(schema, value);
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
    if (milliseconds > 0 && milliseconds <= LONGEST_TIMEOUT_MS) continue;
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
    if (allow_hosts && (rule ? rule !== 'deny_network' : constraint_engine !== 'text'))
      yield new InvalidContract(`constraints[${index}].allow_hosts`, 'goes only with the rule deny_network');
  }
}

const Outline = Closed({ ...terms, verifier: Optional(Type.Unknown()) });

/** Gives a preset's content, or throws InvalidContract. */
export type VerifierNamed = (reference: string) => unknown;

function verifierOf({ verifier = { checks: [] } }: WrittenContract, verifierNamed: VerifierNamed): unknown {
  return typeof verifier === 'string' ? verifierNamed(verifier) : verifier;
}

/** All that is wrong with a contract as it was written. */
export function* contractFaults(value: unknown, verifierNamed: VerifierNamed): Faults {
  if (!(yield* shapeFaults(Outline, value))) return;
  const written = value as WrittenContract;
  let verifier: unknown;
  let faults: InvalidContract[];
  try {
    faults = [...verifierFaults((verifier = verifierOf(written, verifierNamed)))];
  } catch (error) {
    if (!(error instanceof InvalidContract)) throw error;
    faults = [error];
  }
  yield* faults.map((fault) => fault.within('verifier'));

  yield* duplicates('criteria', written.criteria);
  for (const [index, { check }] of (faults.length === 0 ? (written.criteria ?? []) : []).entries()) {
    if (check !== undefined && !(verifier as WrittenVerifier).checks.some(({ id }) => id === check))
      yield new InvalidContract(`criteria[${index}].check`, "must be the id of one of the verifier's checks");
  }
  yield* constraintFaults(written);
}

function filledChecks({ checks }: WrittenVerifier): Contract['verifier'] {
  return {
    checks: checks.map(({ id, command, timeout = DEFAULT_TIMEOUT, required = true }) => ({
      id,
      // A carriage return would become part of each line's last word.
      command: command.replaceAll('\r\n', '\n'),
      timeout,
      required,
    })),
  };
}

export function readVerifier(value: unknown): Contract['verifier'] {
  throwFirst(verifierFaults(value));
  return filledChecks(value as WrittenVerifier);
}

/** Checks a contract as it was written, and fills in its defaults. */
export function readContract(value: unknown, verifierNamed: VerifierNamed): Contract {
  throwFirst(contractFaults(value, verifierNamed));
  const written = value as WrittenContract;
  const { title, objective, criteria = [], constraint_engine = 'typed', require_handoff = true, budget_usd } = written;
  return {
    title,
    objective,
    criteria,
    constraint_engine,
    constraints: (written.constraints ?? []).map((one) => ({ ...one, hard: one.hard ?? one.rule !== undefined })),
    verifier: filledChecks(verifierOf(written, verifierNamed) as WrittenVerifier),
    require_handoff,
    ...(budget_usd && { budget_usd }),
  };
}

/** The same for equal JSON, whatever the order of its keys. */
export function digestOf(value: unknown): string {
  const sorted = (_key: string, node: unknown): unknown =>
    typeof node === 'object' && node && !Array.isArray(node)
      ? Object.fromEntries(Object.entries(node).sort(([a], [b]) => (a < b ? -1 : 1)))
      : node;
  return `sha256:${hash('sha256', JSON.stringify(value, sorted))}`;
}
