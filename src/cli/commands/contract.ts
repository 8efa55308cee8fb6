import type { Document, RunContract } from '../../api/schemas/contract.js';
import { call } from '../client/api.js';
import { findContracted, historyOf, pinned, type RunOptions, runPath } from '../client/runs.js';
import { contractView } from '../render/contract-view.js';
import { safeJson } from '../render/text.js';

export async function contract(typed: string, options: RunOptions): Promise<void> {
  const run = await findContracted(typed, options);
  const [standing, verifications, { documents }] = await Promise.all([
    call<RunContract>('GET', runPath(run.run_id, '/contract'), { query: pinned(run) }),
    historyOf(run.run_id, run.execution_id),
    call<{ documents: Document[] }>('GET', runPath(run.run_id, '/documents')),
  ]);
  const facts = { ...standing, verifications, documents };
  console.log(options.json ? safeJson(facts) : contractView(facts));
}
