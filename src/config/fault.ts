import type { TLocalizedValidationError } from 'typebox/error';
import { Value } from 'typebox/value';

export interface Fault {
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

export const UNKNOWN_FIELD = 'is not known; check its spelling';

/** Turns a path such as `['sidecars', '0', 'image']` into `sidecars[0].image`. */
export function fieldName(keys: string[]): string {
  // A key can be a whole NAME=value typed in the wrong place, and its value may be a secret.
  const shown = keys.map((key) => key.slice(0, 80).replace(/=.*/s, '=…'));
  return shown.reduce((name, key, index) => {
    if (/^\d+$/.test(key)) return `${name}[${key}]`;
    return index === 0 ? key : `${name}.${key}`;
  }, '');
}

/** Puts a validation error in plain words. `parent` is the path of the value that was validated. */
export function faultAt(parent: string[], error: TLocalizedValidationError): Fault {
  const path = [...parent, ...Value.Pointer.Fragments(error.instancePath)];
  const field = fieldName(path);
  switch (error.keyword) {
    case 'required':
      return { field: fieldName([...path, ...error.params.requiredProperties.slice(0, 1)]), message: 'is required' };
    case 'boolean':
      return { field, message: UNKNOWN_FIELD };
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

/** Puts the first validation error in plain words. It names the field and never quotes the value. */
export function firstFault([error]: readonly TLocalizedValidationError[]): Fault {
  return error ? faultAt([], error) : { field: '', message: 'is not valid' };
}
