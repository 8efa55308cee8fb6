import type { TLocalizedValidationError } from 'typebox/error';
import { Value } from 'typebox/value';

interface Fault {
  /** Such as `sidecars[0].image`; empty for the value as a whole. */
  field: string;
  message: string;
}

/** A fault in input, as an error. The message follows the field's name, and never quotes a value. */
export class InvalidField extends Error implements Fault {
  constructor(
    readonly field: string,
    message: string,
  ) {
    super(message);
  }
}

/** Turns a JSON pointer such as `/sidecars/0/image` into `sidecars[0].image`. */
function fieldName(pointer: string, lastKey?: string): string {
  const keys = Value.Pointer.Fragments(pointer);
  if (lastKey !== undefined) keys.push(lastKey);
  // A key can be a whole NAME=value typed in the wrong place, and its value may be a secret.
  const shown = keys.map((key) => key.replace(/=.*/s, '=…').slice(0, 80));
  return shown.reduce((name, key, index) => {
    if (/^\d+$/.test(key)) return `${name}[${key}]`;
    return index === 0 ? key : `${name}.${key}`;
  }, '');
}

/** Puts the first validation error in plain words. It names the field and never quotes the value. */
export function firstFault(errors: readonly TLocalizedValidationError[]): Fault {
  const [error] = errors;
  if (!error) return { field: '', message: 'is not valid' };
  const field = fieldName(error.instancePath);
  switch (error.keyword) {
    case 'required':
      return { field: fieldName(error.instancePath, error.params.requiredProperties[0]), message: 'is required' };
    case 'boolean':
      return { field, message: 'is not known; check its spelling' };
    case 'enum':
      return { field, message: `must be one of ${error.params.allowedValues.join(', ')}` };
    case 'type': {
      const [type = 'value'] = [error.params.type].flat();
      return { field, message: `must be ${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type}` };
    }
    default:
      return { field, message: error.message };
  }
}
