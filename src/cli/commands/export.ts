import { writeFileSync } from 'node:fs';
import type { Bundle } from '../../contracts/library/bundle.js';
import { call } from '../client/api.js';
import { choosePresets } from '../client/presets.js';
import { outputPath } from '../output-path.js';
import { safeJson } from '../render/control-characters.js';

export async function exportLibrary(names: string[], options: { out?: string; json?: boolean }): Promise<void> {
  const { out = '.', json } = options;
  const { contracts, verifiers } = await choosePresets(names);
  const query = { contracts: contracts?.join(), verifiers: verifiers?.join() };
  const bundle = await call<Bundle>('GET', '/v1/library', { query });
  if (out === '-') return console.log(safeJson(bundle));
  const path = outputPath(out, 'oz-library', 'json', 'an export');
  writeFileSync(path, `${safeJson(bundle)}\n`, { flag: 'wx' });
  console.log(json ? safeJson({ path, versions: bundle.contracts.length + bundle.verifiers.length }) : path);
}
