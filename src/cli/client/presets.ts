import type { PresetSummary } from '../../api/schemas/library.js';
import type { Choice } from '../../contracts/library/bundle.js';
import type { PresetKind } from '../../contracts/library/presets.js';
import { CommandError } from '../exit.js';
import { call } from './api.js';

export interface Named {
  kind: PresetKind;
  /** `name` or `name@2`. */
  reference: string;
}

export function presetPath({ kind, reference }: Named): string {
  return `/v1/presets/${kind}/${encodeURIComponent(reference)}`;
}

export async function listPresets(): Promise<PresetSummary[]> {
  const lists = ['contracts', 'verifiers'].map((kind) =>
    call<{ presets: PresetSummary[] }>('GET', `/v1/presets/${kind}`),
  );
  return (await Promise.all(lists)).flatMap(({ presets }) => presets);
}

/** Reads `name` or `verifiers/name`. */
export function splitKind(typed: string): Partial<Named> & { reference: string } {
  const [, kind, reference = ''] = /^(?:(contract|verifier)s?\/)?(.*)$/s.exec(typed.trim().toLowerCase()) ?? [];
  return { kind: kind ? (`${kind}s` as PresetKind) : undefined, reference };
}

/** A name needs its kind only if a contract and a verifier both have it. */
export function findPreset(typed: string, presets: PresetSummary[]): Named {
  const { kind, reference } = splitKind(typed);
  const [found, other] = presets.filter(
    (one) => one.name === reference.split('@')[0] && one.kind === (kind ?? one.kind),
  );
  if (!found) throw new CommandError('usage', `There is no preset ${typed}. \`oz-runtime presets\` lists them.`);
  if (other) throw new CommandError('usage', `Say which: contracts/${reference} or verifiers/${reference}.`);
  return { kind: found.kind, reference };
}

/** With no names, the whole library. */
export async function choose(typed: string[]): Promise<Choice> {
  const presets = typed.length > 0 ? await listPresets() : [];
  const choice: Choice = {};
  for (const { kind, reference } of typed.map((one) => findPreset(one, presets))) (choice[kind] ??= []).push(reference);
  return choice;
}
