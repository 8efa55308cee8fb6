import type { Settings } from '../../config/settings.js';
import type { WrittenContract, WrittenVerifier } from '../contract.js';
import { parseReference, type PresetKind, type Presets, type Reference, verifierNamedBy } from './presets.js';

/** A setting or a contract that names a preset. */
export interface Use extends Reference {
  kind: PresetKind;
  /** Such as `default_contract` or `contract fix-and-prove`. */
  user: string;
  /** The checks that its criteria name. */
  needs: string[];
}

function verifierUse(user: string, content: unknown): Use[] {
  const reference = verifierNamedBy(content);
  if (!reference) return [];
  const needs = ((content as WrittenContract).criteria ?? []).flatMap(({ check }) => check ?? []);
  return [{ ...reference, kind: 'verifiers', user, needs }];
}

// The server does not start with a setting that is neither a name nor a contract.
function settingUse(user: string, written: unknown): Use[] {
  if (typeof written !== 'string') return verifierUse(user, written);
  if (written.trimStart().startsWith('{')) return verifierUse(user, JSON.parse(written));
  return [{ ...parseReference(written), kind: 'contracts', user, needs: [] }];
}

/** What the settings, and the latest version of each contract, refer to. */
export function usesOf(presets: Presets, settings: Pick<Settings, 'default_contract' | 'contract_rules'>): Use[] {
  return [
    ...settingUse('default_contract', settings.default_contract),
    ...settings.contract_rules.flatMap(({ contract }, index) => settingUse(`contract_rules[${index}]`, contract)),
    ...presets.latest('contracts').flatMap(({ name, content }) => verifierUse(`contract ${name}`, content)),
  ];
}

/** The uses that follow a name's latest version. */
export function followers(uses: Use[], kind: PresetKind, name: string): Use[] {
  return uses.filter((use) => use.kind === kind && use.name === name && use.version === undefined);
}

/** Says who could no longer be used if this became the verifier's latest version. */
export function breakages(uses: Use[], name: string, { checks }: WrittenVerifier): string[] {
  return followers(uses, 'verifiers', name).flatMap(({ user, needs }) => {
    const lost = needs.find((check) => !checks.some(({ id }) => id === check));
    if (lost === undefined) return [];
    return `${user} needs the check ${lost} of ${name}. Its runs are refused until it drops that, or pins an older version.`;
  });
}
