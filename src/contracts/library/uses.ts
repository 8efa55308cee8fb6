import type { WrittenContract, WrittenVerifier } from '../contract.js';
import { contractsIn, type ContractSettings, fromSettings } from '../setting-contracts.js';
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

// The server does not start with a contract in its settings that `fromSettings` cannot read.
function settingUse(user: string, written: unknown): PresetUse[] {
  const given = fromSettings(written);
  if (typeof given !== 'string') return verifierUse(user, given);
  return [{ ...parseReference(given), kind: 'contracts', user, needs: [] }];
}

/** Lists the presets that the settings and the latest version of each contract refer to. */
export function usesOf(presets: Presets, settings: ContractSettings): PresetUse[] {
  return [
    ...contractsIn(settings).flatMap(([setting, written]) => settingUse(setting.replace(/\.contract$/, ''), written)),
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
