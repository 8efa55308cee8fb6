import type { Document, RunContract } from '../../api/schemas/contract.js';
import { call } from '../client/api.js';
import { executionQuery, findRunWithContract, historyOf, type RunOptions, runPath } from '../client/runs.js';
import { contractView } from '../render/contract-view.js';
import { safeJson } from '../render/control-characters.js';

export async function contract(runArg: string, options: RunOptions): Promise<void> {
  const run = await findRunWithContract(runArg, options);
  const [contractState, verifications, { documents }] = await Promise.all([
    call<RunContract>('GET', runPath(run.run_id, '/contract'), { query: executionQuery(run) }),
    historyOf(run.run_id, run.execution_id),
    call<{ documents: Document[] }>('GET', runPath(run.run_id, '/documents')),
  ]);
  const facts = { ...contractState, verifications, documents };
  console.log(options.json ? safeJson(facts) : contractView(facts));
}
