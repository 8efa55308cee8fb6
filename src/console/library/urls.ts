import type { PresetKind } from '../../contracts/library/presets.js';
import { withQuery } from '../data/client.js';

export const KINDS: PresetKind[] = ['contracts', 'verifiers'];

/** The editor's page for a preset, or with no name for a new one. */
export function editorUrl(kind: PresetKind, name = '', version?: number): string {
  return withQuery(`/library/${kind}${name && `/${encodeURIComponent(name)}`}`, { version: version?.toString() });
}

/** The API's path for a preset, or with no name for the list of them. */
export function presetPath(kind: PresetKind, name = ''): string {
  return `/v1/presets/${kind}${name && `/${encodeURIComponent(name)}`}`;
}
