import type { VerificationView } from '../../api/schemas/contract.js';
import { call, NO_TIMEOUT } from '../client/api.js';
import {
  executionQuery,
  findRunWithContract,
  historyOf,
  type RunDetail,
  type RunOptions,
  runPath,
} from '../client/runs.js';
import { CommandError, EXIT } from '../exit.js';
import { safeJson } from '../render/text.js';
import { verificationView } from '../render/verification-view.js';

async function latestVerificationId({ run_id, execution_id }: RunDetail): Promise<number> {
  const latest = (await historyOf(run_id, execution_id)).findLast(({ kind }) => kind === 'verification');
  if (!latest) throw new Error('Nothing has been verified yet, so there is no evidence to grade.');
  return latest.id;
}

export async function verify(
  runArg: string,
  options: RunOptions & { regrade?: number | true; contract?: string },
): Promise<void> {
  const { contract, json } = options;
  if (contract !== undefined && !options.regrade)
    throw new CommandError('usage', "--contract goes only with --regrade, since a run's own contract never changes.");
  const run = await findRunWithContract(runArg, options);
  const regrade = options.regrade === true ? await latestVerificationId(run) : options.regrade;

  // The reply comes when the checks have run, and they have time limits of their own.
  const request = { query: executionQuery(run), body: { regrade, contract }, idleTimeout: NO_TIMEOUT };
  const entry = await call<VerificationView>('POST', runPath(run.run_id, '/verifications'), request);
  console.log(json ? safeJson(entry) : verificationView(entry, Infinity));
  if (entry.result === 'blocked') process.exitCode = EXIT.failed;
}
