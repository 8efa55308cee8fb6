import { Value } from 'typebox/value';
import type { Settings } from '../config/settings.js';
import { parseJsonText } from '../text/json.js';
import { ContractSchema, InvalidContract, VerifierSchema } from './contract.js';

export type ContractSettings = Pick<Settings, 'default_contract' | 'required_contract' | 'contract_rules'>;

/** Each setting that holds a contract, by its name. */
export function contractsIn(settings: ContractSettings): [setting: string, written: unknown][] {
  const all: [string, unknown][] = [
    ['default_contract', settings.default_contract],
    ['required_contract', settings.required_contract],
    ...settings.contract_rules.map(({ contract }, index): [string, unknown] => [ruleSetting(index), contract]),
  ];
  return all.filter(([, written]) => written !== undefined);
}

export const ruleSetting = (index: number): string => `contract_rules[${index}].contract`;

/** Gives a preset's name or a written-out contract. Settings have only text, so flags and numbers are converted. */
export function fromSettings(written: unknown): unknown {
  if (typeof written === 'string' && /^\s*\{/.test(written)) return parseContract(written);
  if (typeof written !== 'object' || written === null) return written;
  const { verifier, ...terms } = structuredClone(written) as { verifier?: unknown };
  const converted = typeof verifier === 'object' ? Value.Convert(VerifierSchema, verifier) : verifier;
  return {
    ...(Value.Convert(ContractSchema, terms) as object),
    ...(verifier !== undefined && { verifier: converted }),
  };
}

function parseContract(json: string): unknown {
  try {
    return parseJsonText(json);
  } catch (error) {
    throw new InvalidContract('', `must be a preset's name or valid JSON: ${(error as Error).message}`);
  }
}
