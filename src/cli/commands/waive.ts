import type { VerificationView } from '../../api/schemas/contract.js';
import { call } from '../client/api.js';
import { executionQuery, findRunWithContract, type RunOptions, runPath } from '../client/runs.js';
import { safeJson } from '../render/text.js';
import { verificationView } from '../render/verification-view.js';

export async function waive(runArg: string, options: RunOptions & { reason: string }): Promise<void> {
  const run = await findRunWithContract(runArg, options);
  const request = { query: executionQuery(run), body: { reason: options.reason } };
  const waiver = await call<VerificationView>('POST', runPath(run.run_id, '/waiver'), request);
  console.log(options.json ? safeJson(waiver) : verificationView(waiver, 0));
}
