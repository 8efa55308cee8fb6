import type { TSchema } from 'typebox';
import { InvalidField } from '../config/fault.js';
import { matches, type Violation, violations } from '../config/violations.js';

/** The console marks every invalid field of a form, and no form has more. */
const MAX_FAULTS = 256;

/** A fault in a contract, a verifier or a bundle. A `missing_preset` can be cured by saving that preset. */
export class InvalidContract extends InvalidField {
  constructor(
    field: string,
    message: string,
    readonly code: 'invalid' | 'missing_preset' = 'invalid',
  ) {
    super(field, message);
  }

  /** Returns the same fault, with its field prefixed by the name of the parent field. */
  within(parent: string): InvalidContract {
    return new InvalidContract(this.field ? `${parent}.${this.field}` : parent, this.message, this.code);
  }
}

/** Runs `read`, and prefixes the field of any fault that it throws with `name`. */
export function under<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InvalidContract ? error.within(name) : error;
  }
}

export const PATTERNS = {
  text: '^\\s*[^\\s\\x00][^\\x00]*$',
  id: '^[\\w.-]{1,64}$',
  host: '^(\\*\\.)?[A-Za-z0-9.-]{1,253}(:[0-9]{1,5})?$',
};
const PATTERN_MESSAGES = new Map<string | RegExp, string>([
  [PATTERNS.text, 'must not be blank'],
  [PATTERNS.id, 'must be 1 to 64 letters, digits and . _ -'],
  [PATTERNS.host, 'must be a host, such as example.com, *.example.com or example.com:8443'],
]);

export type Faults = Generator<InvalidContract, void>;

function messageOf({ error, message, value }: Violation): string {
  if (error?.keyword !== 'pattern') return message;
  if (String(value).includes('\0')) return 'must not hold a NUL character';
  return PATTERN_MESSAGES.get(error.params.pattern) ?? message;
}

/** Yields each violation of the schema. Returns true if every part has the right type, so that checking can go on. */
export function* schemaFaults(schema: TSchema, value: unknown): Generator<InvalidContract, boolean> {
  if (matches(schema, value)) return true;
  let count = 0;
  let canGoOn = true;
  for (const violation of violations(schema, value)) {
    yield new InvalidContract(violation.field, messageOf(violation));
    count++;
    // The violations that are left out may include a wrong type.
    if (count === MAX_FAULTS) return false;
    if (['type', 'maxItems', 'maxLength'].includes(violation.error?.keyword ?? '')) canGoOn = false;
  }
  return canGoOn;
}

export function throwFirst(faults: Iterable<InvalidContract>): void {
  for (const fault of faults) throw fault;
}
