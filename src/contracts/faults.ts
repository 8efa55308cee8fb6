import type { TSchema } from 'typebox';
import { Settings } from 'typebox/system';
import { Value } from 'typebox/value';
import { firstFault } from '../config/fault.js';

const MOST_ERRORS = 256;

/** The message follows the field's name, which is relative to the contract or the verifier. */
export class InvalidContract extends Error {
  constructor(
    readonly field: string,
    message: string,
  ) {
    super(message);
  }

  /** The same fault, seen from the thing that holds the value under `name`. */
  within(name: string): InvalidContract {
    return new InvalidContract(this.field ? `${name}.${this.field}` : name, this.message);
  }
}

/** Runs `read`, placing any fault under `name`. */
export function under<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InvalidContract ? error.within(name) : error;
  }
}

const PLAINER: [RegExp, string][] = [
  [/^must match pattern "\^\\s\*/, 'must not be blank'],
  [/^must match pattern "\^\[\\w/, 'must be 1 to 64 letters, digits and . _ -'],
  [/^must match pattern "\^\(\\\*/, 'must be a host, such as example.com, *.example.com or example.com:8443'],
];

export type Faults = Generator<InvalidContract, void>;

/** TypeBox stops at a few errors, by a global setting, and a form has more fields than that. */
function errorsOf(schema: TSchema, value: unknown): ReturnType<typeof Value.Errors> {
  const { maxErrors } = Settings.Get();
  Settings.Set({ maxErrors: MOST_ERRORS });
  try {
    return Value.Errors(schema, value);
  } finally {
    Settings.Set({ maxErrors });
  }
}

/** Yields what the schema objects to, and returns whether each part at least has the right type. */
export function* schemaFaults(schema: TSchema, value: unknown): Generator<InvalidContract, boolean> {
  if (Value.Check(schema, value)) return true;
  const errors = errorsOf(schema, value);
  for (const error of errors) {
    // Each unknown field has an error of its own as well.
    if (error.keyword === 'additionalProperties') continue;
    const { field, message } = firstFault([error]);
    const text = error.keyword === 'pattern' ? String(Value.Pointer.Get(value, error.instancePath)) : '';
    const plainer = text.includes('\0')
      ? 'must not hold a NUL character'
      : PLAINER.find(([pattern]) => pattern.test(message))?.[1];
    yield new InvalidContract(field, plainer ?? message);
  }
  // A list of errors that was cut short may hide one of type.
  const whole = errors.length < MOST_ERRORS;
  return whole && errors.every(({ keyword }) => keyword !== 'type' && keyword !== 'maxItems');
}

/** Whether JSON holds more than `limit` values. It stops counting there, so it is quick whatever it is given. */
export function exceeds(value: unknown, limit: number): boolean {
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
