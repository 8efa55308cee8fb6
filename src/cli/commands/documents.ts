import type { Document } from '../../api/schemas/contract.js';
import { call } from '../client/api.js';
import { findRun, runPath } from '../client/runs.js';
import { CommandError } from '../exit.js';
import { documentRows } from '../render/contract-view.js';
import { styled, table } from '../render/screen.js';
import { plain, safeJson } from '../render/text.js';

interface Options {
  revision?: number;
  raw?: boolean;
  json?: boolean;
}

export async function documents(
  typed: string,
  key: string | undefined,
  { revision, raw, json }: Options,
): Promise<void> {
  if (!key && (revision || raw)) throw new CommandError('usage', 'Name a document: oz-runtime documents RUN KEY');
  const { run_id } = await findRun(typed, {});
  if (key) {
    const path = runPath(run_id, `/documents/${encodeURIComponent(key)}`);
    const found = await call<Document & { content: string }>('GET', path, { query: { revision } });
    if (json) return console.log(safeJson(found));
    return void process.stdout.write(raw ? found.content : plain(found.content).replace(/(?<!\n)$/, '\n'));
  }

  const list = await call<{ documents: Document[] }>('GET', runPath(run_id, '/documents'));
  const head = ['KEY', 'REVISION', 'SAVED', 'LINK'].map((name) => styled('bold', name));
  if (json) console.log(safeJson(list));
  else if (list.documents.length > 0) console.log(table([head, ...documentRows(list.documents)], 'wrap'));
  else console.error('The run has saved no documents.');
}
