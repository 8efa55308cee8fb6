import type { TSchema } from 'typebox';
import { Settings } from 'typebox/system';
import { Value } from 'typebox/value';
import { firstFault, InvalidField } from '../config/fault.js';

const MAX_ERRORS = 256;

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

/** A global setting stops TypeBox after a few errors, but the console marks every invalid field of a form. */
function errorsOf(schema: TSchema, value: unknown): ReturnType<typeof Value.Errors> {
  const { maxErrors } = Settings.Get();
  Settings.Set({ maxErrors: MAX_ERRORS });
  try {
    return Value.Errors(schema, value);
  } finally {
    Settings.Set({ maxErrors });
  }
}

/** Yields each violation of the schema. Returns true if every part has the right type, so that checking can go on. */
export function* schemaFaults(schema: TSchema, value: unknown): Generator<InvalidContract, boolean> {
  if (Value.Check(schema, value)) return true;
  const errors = errorsOf(schema, value);
  for (const error of errors) {
    // Each unknown field has an error of its own as well.
    if (error.keyword === 'additionalProperties') continue;
    const { field, message } = firstFault([error]);
    if (error.keyword !== 'pattern') yield new InvalidContract(field, message);
    else if (String(Value.Pointer.Get(value, error.instancePath)).includes('\0'))
      yield new InvalidContract(field, 'must not hold a NUL character');
    else yield new InvalidContract(field, PATTERN_MESSAGES.get(error.params.pattern) ?? message);
  }
  // A truncated list of errors may hide a wrong type.
  return errors.length < MAX_ERRORS && errors.every(({ keyword }) => keyword !== 'type' && keyword !== 'maxItems');
}

/** Whether JSON holds more than `limit` values. It stops counting there, so it is quick whatever it is given. */
export function hasMoreValuesThan(value: unknown, limit: number): boolean {
  const found = [value];
  for (const node of found) {
    const inner: unknown[] = typeof node === 'object' && node ? Object.values(node) : [];
    if (found.length + inner.length > limit) return true;
    found.push(...inner);
  }
  return false;
}

export function throwFirst(faults: Iterable<InvalidContract>): void {
  for (const fault of faults) throw fault;
}
