import type { PresetSummary } from '../../api/schemas/library.js';
import type { Choice } from '../../contracts/library/bundle.js';
import type { PresetKind } from '../../contracts/library/presets.js';
import { CommandError } from '../exit.js';
import { call } from './api.js';

export interface PresetReference {
  kind: PresetKind;
  /** `name` or `name@2`. */
  reference: string;
}

export function presetPath({ kind, reference }: PresetReference): string {
  return `/v1/presets/${kind}/${encodeURIComponent(reference)}`;
}

export async function listPresets(): Promise<PresetSummary[]> {
  const lists = ['contracts', 'verifiers'].map((kind) =>
    call<{ presets: PresetSummary[] }>('GET', `/v1/presets/${kind}`),
  );
  return (await Promise.all(lists)).flatMap(({ presets }) => presets);
}

/** Reads `name` or `verifiers/name`. */
export function splitKind(input: string): Partial<PresetReference> & { reference: string } {
  const [, kind, reference = ''] = /^(?:(contract|verifier)s?\/)?(.*)$/s.exec(input.trim().toLowerCase()) ?? [];
  return { kind: kind ? (`${kind}s` as PresetKind) : undefined, reference };
}

/** A name needs its kind only if a contract and a verifier both have it. */
export function findPreset(input: string, presets: PresetSummary[]): PresetReference {
  const { kind, reference } = splitKind(input);
  const [found, other] = presets.filter(
    (one) => one.name === reference.split('@')[0] && one.kind === (kind ?? one.kind),
  );
  if (!found) throw new CommandError('usage', `There is no preset ${input}. \`oz-runtime presets\` lists them.`);
  if (other) throw new CommandError('usage', `Say which: contracts/${reference} or verifiers/${reference}.`);
  return { kind: found.kind, reference };
}

/** Resolves the names that a user gave. An empty choice means the whole library. */
export async function choosePresets(names: string[]): Promise<Choice> {
  const presets = names.length > 0 ? await listPresets() : [];
  const choice: Choice = {};
  for (const { kind, reference } of names.map((name) => findPreset(name, presets)))
    choice[kind] = [...(choice[kind] ?? []), reference];
  return choice;
}
