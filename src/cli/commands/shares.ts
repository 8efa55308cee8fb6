import type { ShareView } from '../../api/schemas/library.js';
import { shareJsonUrl } from '../../text/bundle-source.js';
import { call, read } from '../client/api.js';
import { choosePresets } from '../client/presets.js';
import { oneLine, safeJson } from '../render/control-characters.js';
import { ago } from '../render/format.js';
import { printTable } from './presets.js';

export async function share(names: string[], { json }: { json?: boolean }): Promise<void> {
  const made = await call<ShareView>('POST', '/v1/shares', { body: await choosePresets(names) });
  console.log(json ? safeJson(made) : oneLine(made.url));
  if (!json) console.error('Whoever has this link can read what it holds, until `oz-runtime unshare` revokes it.');
}

export async function shares({ json }: { json?: boolean }): Promise<void> {
  const list = await call<{ shares: ShareView[] }>('GET', '/v1/shares');
  if (json) return console.log(safeJson(list));
  if (list.shares.length === 0) return console.error('Nothing is shared.');
  const rows = list.shares.map((one) => [one.url, ago(one.shared_at), [...one.contracts, ...one.verifiers].join(', ')]);
  printTable(['LINK', 'SHARED', 'HOLDS'], rows);
}

export async function unshare(link: string): Promise<void> {
  const id = /^\s*\w+\s*$/.test(link) ? link.trim() : shareJsonUrl(link).pathname.slice('/s/'.length);
  await read('DELETE', `/v1/shares/${id}`);
  console.log('Revoked. The link no longer works.');
}
