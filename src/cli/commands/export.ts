import { writeFileSync } from 'node:fs';
import type { Bundle } from '../../contracts/library/bundle.js';
import { call } from '../client/api.js';
import { choose } from '../client/presets.js';
import { newFile } from '../new-file.js';
import { safeJson } from '../render/text.js';

export async function exportLibrary(
  typed: string[],
  { out = '.', json }: { out?: string; json?: boolean },
): Promise<void> {
  const { contracts, verifiers } = await choose(typed);
  const bundle = await call<Bundle>('GET', '/v1/library', {
    query: { contracts: contracts?.join(), verifiers: verifiers?.join() },
  });
  if (out === '-') return console.log(safeJson(bundle));
  const path = newFile(out, 'oz-library', 'json', 'an export');
  writeFileSync(path, `${safeJson(bundle)}\n`, { flag: 'wx' });
  console.log(json ? safeJson({ path, versions: bundle.contracts.length + bundle.verifiers.length }) : path);
}
