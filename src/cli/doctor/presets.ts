import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Status } from '../../api/routes/server.js';
import type { Settings } from '../../config/settings.js';
import type { PresetKind } from '../../contracts/library/presets.js';
import { contractsIn } from '../../contracts/setting-contracts.js';
import { PRESET_FAULT_ADVICE, presetFaults, type SavedPresets } from '../../contracts/setting-faults.js';
import { DATABASE_FILE } from '../../db/data-folder.js';
import type { Check } from '../../engine/doctor.js';
import { readRows } from '../beside-server.js';

const name = 'presets';

/** Undefined if there is no database yet. Throws if there is one that cannot be read. */
function storedPresets(dataFolder: string): SavedPresets | undefined {
  if (!statSync(join(dataFolder, DATABASE_FILE), { throwIfNoEntry: false })) return undefined;
  const query = 'SELECT kind, name, version, content FROM presets ORDER BY version';
  const all = readRows<[PresetKind, string, number, string]>(dataFolder, query).map(
    ([kind, name, version, content]) => ({ kind, name, version, content: JSON.parse(content) as unknown }),
  );
  return { all: () => all, versions: (kind, name) => all.filter((one) => one.kind === kind && one.name === name) };
}

const NO_PRESETS: SavedPresets = { all: () => [], versions: () => [] };

/**
 * Checks the presets that the settings name: the running server's settings, and those that the next start would read.
 * A server that has no database on this machine answers only for itself.
 */
export function checkPresets(settings: Settings, server: Partial<Status> | undefined): Check[] {
  const faults = new Set(server?.preset_faults);
  const hasContracts = contractsIn(settings).length > 0;
  let checked = server?.preset_faults !== undefined;
  try {
    const saved = hasContracts ? storedPresets(settings.data_dir) : undefined;
    if (saved || !server) {
      for (const fault of presetFaults(settings, saved ?? NO_PRESETS)) faults.add(fault);
      checked = true;
    }
  } catch (error) {
    const detail = `The database cannot be read: ${(error as Error).message}`;
    if (!checked) return [{ name, result: 'skip', detail, fix: "Run this as the server's user." }];
  }
  if (faults.size > 0) return [...faults].map((detail) => ({ name, result: 'fail', detail, fix: PRESET_FAULT_ADVICE }));
  return hasContracts && checked ? [{ name, result: 'ok', detail: "The settings' contracts can all be read." }] : [];
}
