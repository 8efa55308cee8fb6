import type { Document } from '../../api/schemas/contract.js';
import { call } from '../client/api.js';
import { findRun, runPath } from '../client/runs.js';
import { CommandError } from '../exit.js';
import { documentRows } from '../render/contract-view.js';
import { plain, safeJson } from '../render/control-characters.js';
import { tableWithHead } from '../render/layout.js';

interface Options {
  revision?: number;
  raw?: boolean;
  json?: boolean;
}

export async function documents(runArg: string, key: string | undefined, options: Options): Promise<void> {
  const { revision, raw, json } = options;
  if (!key && (revision || raw)) throw new CommandError('usage', 'Name a document: oz-runtime documents RUN KEY');
  const { run_id } = await findRun(runArg, {});
  if (key) {
    const path = runPath(run_id, `/documents/${encodeURIComponent(key)}`);
    const found = await call<Document & { content: string }>('GET', path, { query: { revision } });
    if (json) console.log(safeJson(found));
    else process.stdout.write(raw ? found.content : plain(found.content).replace(/(?<!\n)$/, '\n'));
    return;
  }

  const list = await call<{ documents: Document[] }>('GET', runPath(run_id, '/documents'));
  const head = ['KEY', 'REVISION', 'SAVED', 'LINK'];
  if (json) console.log(safeJson(list));
  else if (list.documents.length > 0) console.log(tableWithHead(head, documentRows(list.documents), 'wrap'));
  else console.error('The run has saved no documents.');
}
