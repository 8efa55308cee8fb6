import type { TLocalizedValidationError } from 'typebox/error';

export interface Fault {
  /** Such as `sidecars[0].image`; empty for the value as a whole. */
  field: string;
  message: string;
}

function fieldName(pointer: string, last?: string): string {
  const steps = pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  if (last !== undefined) steps.push(last);
  // A key can be a whole NAME=value typed in the wrong place.
  const shown = steps.map((step) => step.replace(/=.*/s, '=…').slice(0, 80));
  return shown.map((step, index) => (/^\d+$/.test(step) ? `[${step}]` : index ? `.${step}` : step)).join('');
}

/** Puts a schema's first complaint in plain words. It names the field and never quotes the value. */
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
