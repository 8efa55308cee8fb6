import type { Document, RunContract } from '../api/contract-view.js';
import { call } from '../client/api.js';
import { contractSheet } from '../client/contract-sheet.js';
import { findContracted, historyOf, pinned, runPath } from '../client/runs.js';
import type { RunOptions } from '../client/runs.js';
import { safeJson } from '../client/text.js';

export async function contract(typed: string, options: RunOptions): Promise<void> {
  const run = await findContracted(typed, options);
  const [standing, verifications, { documents }] = await Promise.all([
    call<RunContract>('GET', runPath(run.run_id, '/contract'), { query: pinned(run) }),
    historyOf(run.run_id, run.execution_id),
    call<{ documents: Document[] }>('GET', runPath(run.run_id, '/documents')),
  ]);
  const facts = { ...standing, verifications, documents };
  console.log(options.json ? safeJson(facts) : contractSheet(facts));
}
