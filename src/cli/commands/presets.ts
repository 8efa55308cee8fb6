import type { PresetView } from '../../api/schemas/library.js';
import { readYaml } from '../../config/yaml-file.js';
import type { Migration } from '../../contracts/rules/migration.js';
import { singular } from '../../text/presets.js';
import { call } from '../client/api.js';
import { findPreset, listPresets, presetPath, splitKind } from '../client/presets.js';
import { CommandError } from '../exit.js';
import { oneLine, safeJson } from '../render/control-characters.js';
import { ago } from '../render/format.js';
import { styled, table } from '../render/layout.js';

interface Options {
  versions?: boolean;
  file?: boolean;
  json?: boolean;
}

type MigrationReply = Migration & { saved: { name: string; version: number } | null };

function readPreset(file: string): Record<string, unknown> {
  const content = readYaml(file, 'The preset', { schema: 'core' });
  if (Object.keys(content).length === 0) throw new CommandError('usage', `${file} is empty.`);
  return content;
}

export function printTable(head: string[], rows: string[][]): void {
  console.log(table([head.map((cell) => styled('dim', cell)), ...rows.map((row) => row.map(oneLine))], 'cut'));
}

export async function presets(input: string | undefined, { json, versions }: Options): Promise<void> {
  if (input === undefined && versions)
    throw new CommandError('usage', 'Name a preset: oz-runtime presets NAME --versions');
  const all = await listPresets();
  if (input === undefined) {
    if (json) return console.log(safeJson({ presets: all }));
    if (all.length === 0) return console.error('There are no presets. Start with `oz-runtime import --examples`.');
    return printTable(
      ['KIND', 'NAME', 'VERSION', 'SAVED', 'ABOUT'],
      all.map((one) => [singular(one.kind), one.name, `${one.version}`, ago(one.saved_at), one.summary]),
    );
  }
  const preset = await call<PresetView>('GET', presetPath(findPreset(input, all)));
  if (json || !versions) return console.log(safeJson(json ? preset : preset.content));
  printTable(
    ['VERSION', 'SAVED', 'BY'],
    preset.versions.map(({ version, saved_at, saved_by }) => [`${version}`, ago(saved_at), saved_by]),
  );
}

export async function save(input: string, file: string, { json }: Options): Promise<void> {
  const body = readPreset(file);
  if ('format_version' in body) throw new CommandError('usage', `${file} is a bundle. Use \`oz-runtime import\`.`);
  const { reference, kind = 'checks' in body ? 'verifiers' : 'contracts' } = splitKind(input);
  const saved = await call<PresetView & { warnings: string[] }>('POST', presetPath({ kind, reference }), { body });
  console.log(json ? safeJson(saved) : `Saved the ${singular(kind)} ${saved.name}@${saved.version}.`);
  for (const warning of saved.warnings) console.error(`Warning: ${oneLine(warning)}`);
}

export async function migrate(input: string, { json, file }: Options): Promise<void> {
  const contract = file ? readPreset(input) : splitKind(input).reference;
  const result = await call<MigrationReply>('POST', '/v1/rules/migrate', { body: { contract } });
  if (json) return console.log(safeJson(result));
  if (file) console.log(safeJson(result.contract));
  const say = file ? console.error : console.log;
  for (const { id, rule } of result.migrated) say(oneLine(`${id} is now ${rule}.`));
  for (const { id, reason } of result.unmigrated) console.error(oneLine(`Warning: ${id}: ${reason}`));
  if (result.saved) say(`Saved the contract ${result.saved.name}@${result.saved.version}.`);
  if (!result.changed) say('Its rules are typed already.');
}
