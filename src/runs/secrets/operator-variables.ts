import type { Settings } from '../../config/settings.js';

/** `secret` is what the operator said of the variable. Without it, the name and the value decide. */
export type OperatorVariable = [name: string, value: string, secret?: boolean];

export type EnvironmentSettings = Pick<Settings, 'environment' | 'declared_secret'>;

export function operatorVariables({ environment, declared_secret }: EnvironmentSettings): OperatorVariable[] {
  return Object.entries(environment).map(([name, value]) => {
    const secret = declared_secret.get(name);
    return secret === undefined ? [name, value] : [name, value, secret];
  });
}
