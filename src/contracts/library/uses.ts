import type { Settings } from '../../config/settings.js';
import type { WrittenContract, WrittenVerifier } from '../contract.js';
import { parseReference, type PresetKind, type Presets, type Reference, verifierNamedBy } from './presets.js';

/** A setting or a contract that names a preset. */
export interface PresetUse extends Reference {
  kind: PresetKind;
  /** Such as `default_contract` or `contract fix-and-prove`. */
  user: string;
  /** The checks that its criteria name. */
  needs: string[];
}

function verifierUse(user: string, content: unknown): PresetUse[] {
  const reference = verifierNamedBy(content);
  if (!reference) return [];
  const needs = ((content as WrittenContract).criteria ?? []).flatMap(({ check }) => check ?? []);
  return [{ ...reference, kind: 'verifiers', user, needs }];
}

// The JSON here is valid, because the server does not start with an unreadable contract in its settings.
function settingUse(user: string, written: unknown): PresetUse[] {
  if (typeof written !== 'string') return verifierUse(user, written);
  if (written.trimStart().startsWith('{')) return verifierUse(user, JSON.parse(written));
  return [{ ...parseReference(written), kind: 'contracts', user, needs: [] }];
}

/** Lists the presets that the settings and the latest version of each contract refer to. */
export function usesOf(presets: Presets, settings: Pick<Settings, 'default_contract' | 'contract_rules'>): PresetUse[] {
  return [
    ...settingUse('default_contract', settings.default_contract),
    ...settings.contract_rules.flatMap(({ contract }, index) => settingUse(`contract_rules[${index}]`, contract)),
    ...presets.latest('contracts').flatMap(({ name, content }) => verifierUse(`contract ${name}`, content)),
  ];
}

/** The uses that name a preset with no version, and so get its latest. */
export function unpinnedUses(uses: PresetUse[], kind: PresetKind, name: string): PresetUse[] {
  return uses.filter((use) => use.kind === kind && use.name === name && use.version === undefined);
}

/** Returns a warning for each use that would break if this became the latest version of the verifier. */
export function breakages(uses: PresetUse[], name: string, { checks }: WrittenVerifier): string[] {
  return unpinnedUses(uses, 'verifiers', name).flatMap(({ user, needs }) => {
    const lost = needs.find((check) => !checks.some(({ id }) => id === check));
    if (lost === undefined) return [];
    return `${user} needs the check ${lost} of ${name}. Its runs are refused until it drops that, or pins an older version.`;
  });
}
