import { SettingsError } from '../config/yaml-file.js';
import { closestName } from '../text/closest.js';
import { contractFaults, InvalidContract, PRESET_NAME, under } from './contract.js';
import { throwFirst } from './faults.js';
import { parseReference, type Preset, type PresetKind } from './library/presets.js';
import { contractsIn, type ContractSettings, fromSettings } from './setting-contracts.js';

type SavedPreset = Pick<Preset, 'kind' | 'name' | 'version' | 'content'>;

/** The server's presets, or a copy that `doctor` has read. */
export interface SavedPresets {
  all(): SavedPreset[];
  /** Oldest first. */
  versions(kind: PresetKind, name: string): SavedPreset[];
}

const NOUNS = { contracts: 'contract', verifiers: 'verifier' };
const VALID_NAME = new RegExp(`^${PRESET_NAME}$`);

const missing = (message: string): InvalidContract => new InvalidContract('', message, 'missing_preset');

/** Throws for a contract in the settings that no preset could mend. */
export function checkSettingContracts(settings: ContractSettings): void {
  const lookUpNothing = (): never => {
    throw missing('is not looked up');
  };
  const check = (written: unknown): void => {
    const given = fromSettings(written);
    if (typeof given === 'string') return;
    throwFirst([...contractFaults(given, lookUpNothing)].filter(({ code }) => code !== 'missing_preset'));
  };
  try {
    for (const [setting, written] of contractsIn(settings)) under(setting, () => check(written));
  } catch (error) {
    throw error instanceof InvalidContract ? new SettingsError(`${error.field} ${error.message}.`) : error;
  }
}

function suggestion(saved: SavedPresets, kind: PresetKind, name: string): string {
  const all = saved.all();
  const otherKind = all.find((preset) => preset.name === name)?.kind;
  if (otherKind) return ` (only a ${NOUNS[otherKind]} has that name)`;
  const names = new Set(all.filter((preset) => preset.kind === kind).map((preset) => preset.name));
  const closest = closestName(name.slice(0, 100), [...names]);
  return closest ? ` (did you mean "${closest}"?)` : '';
}

function lookUp(saved: SavedPresets, kind: PresetKind, reference: string): SavedPreset {
  const { name, version } = parseReference(reference);
  const versions = saved.versions(kind, name);
  const latest = versions.at(-1);
  const found = version === undefined ? latest : versions.find((preset) => preset.version === version);
  if (found) return found;
  const preset = `the ${NOUNS[kind]} "${name}"`;
  if (latest)
    throw missing(`names version ${version} of ${preset}, which is not saved (the latest is ${latest.version})`);
  // /readyz is public, so text that is no name is not quoted.
  const cause = VALID_NAME.test(name)
    ? `names ${preset}, which is not saved`
    : `must be a ${NOUNS[kind]} written out, or a preset's name of letters, digits and . _ -`;
  throw missing(cause + suggestion(saved, kind, name));
}

function presetFault(saved: SavedPresets, setting: string, given: unknown): string | undefined {
  try {
    const preset = typeof given === 'string' ? lookUp(saved, 'contracts', given) : undefined;
    const [fault] = contractFaults(
      preset?.content ?? given,
      (verifier) => lookUp(saved, 'verifiers', verifier).content,
    );
    if (!fault) return undefined;
    const subject = preset ? `${setting} names ${preset.name}@${preset.version}, whose ` : `${setting}.`;
    return `${subject}${fault.field} ${fault.message}.`;
  } catch (error) {
    if (error instanceof InvalidContract) return `${setting} ${error.message}.`;
    throw error;
  }
}

/**
 * Says which of the settings' contracts cannot be read with the presets as they are now. That never stops the start,
 * since presets are saved through the running server. The settings must have passed `checkSettingContracts`.
 */
export function presetFaults(settings: ContractSettings, saved: SavedPresets): string[] {
  return contractsIn(settings).flatMap(
    ([setting, written]) => presetFault(saved, setting, fromSettings(written)) ?? [],
  );
}

export const PRESET_FAULT_ADVICE =
  'Save the preset, or correct the setting and restart. Until then, the dispatches that it applies to are refused.';
