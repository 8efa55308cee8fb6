import { readFileSync } from 'node:fs';
import type { Shape } from '../../engine/engine.js';

export const WARP_HOOK_FOLDER = '/opt/oz-runtime/warp';

const PLACES = {
  hook: '/opt/oz-runtime/hook',
  'oz-document': '/usr/local/bin/oz-document',
  'claude.json': '/etc/claude-code/managed-settings.d/50-oz-runtime.json',
  'codex.toml': '/etc/codex/requirements.toml',
  'warp.json': `${WARP_HOOK_FOLDER}/hooks.json`,
};

/** What a sandbox under a contract is given. It is the same for every run, so standbys can have it. */
export function gateFiles(hookDeadline: number): NonNullable<Shape['files']> {
  const shipped = Object.entries(PLACES).map(([name, path]) => {
    const content = readFileSync(new URL(`../../../docker/gate/${name}`, import.meta.url), 'utf8');
    return { path, content, executable: content.startsWith('#!') };
  });
  return [
    ...shipped,
    { path: '/opt/oz-runtime/deadline', content: `${Math.ceil(hookDeadline / 1000)}\n`, executable: false },
  ];
}
