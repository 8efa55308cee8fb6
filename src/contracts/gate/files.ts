import { readFileSync } from 'node:fs';
import type { AddedFile } from '../../runs/sandboxes/shape-request.js';
import { mergeRequirements } from './codex-requirements.js';

export const WARP_HOOK_FOLDER = '/opt/oz-runtime/warp';

export const NOTE_ENVIRONMENT = '/opt/oz-runtime/note-environment';

/** The path in a sandbox of each file in docker/gate. */
const PATHS = {
  hook: '/opt/oz-runtime/hook',
  'note-environment': NOTE_ENVIRONMENT,
  'oz-document': '/usr/local/bin/oz-document',
  'claude.json': '/etc/claude-code/managed-settings.d/50-oz-runtime.json',
  'codex.toml': '/etc/codex/requirements.toml',
  'warp.json': `${WARP_HOOK_FOLDER}/hooks.json`,
};

/** The files that are added to a sandbox under a contract. They are the same for every run, so standbys have them. */
export function gateFiles(hookDeadline: number): AddedFile[] {
  const shipped = Object.entries(PATHS).map(([name, path]) => {
    const content = readFileSync(new URL(`../../../docker/gate/${name}`, import.meta.url), 'utf8');
    const merge = name === 'codex.toml' ? (own: string) => mergeRequirements(own, content) : undefined;
    return { path, content, executable: content.startsWith('#!'), merge };
  });
  return [
    ...shipped,
    { path: '/opt/oz-runtime/deadline', content: `${Math.ceil(hookDeadline / 1000)}\n`, executable: false },
  ];
}
