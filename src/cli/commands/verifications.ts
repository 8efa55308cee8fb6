import type { RunContract, VerificationView } from '../../api/schemas/contract.js';
import { WAIVER_REMOVES_WORKSPACE } from '../../text/contracts.js';
import { call, NO_TIMEOUT } from '../client/api.js';
import {
  executionQuery,
  findRun,
  findRunWithContract,
  historyOf,
  type RunDetail,
  type RunOptions,
  runPath,
} from '../client/runs.js';
import { CommandError, EXIT } from '../exit.js';
import { safeJson } from '../render/control-characters.js';
import { verificationView } from '../render/verification-view.js';

const DEFAULT_TAIL = 10;
const WORKSPACE_STAYS =
  'Its workspace stays for now, since it has no last checkpoint yet. `oz-runtime checkpoints` lists any that failed.';

export async function history(runArg: string, options: RunOptions & { entry?: number; tail?: number }): Promise<void> {
  const { entry, execution, json, tail = entry ? Infinity : DEFAULT_TAIL } = options;
  const run = await findRun(runArg, options);
  const verifications = (await historyOf(run.run_id, execution)).filter(({ id }) => !entry || id === entry);
  if (entry && verifications.length === 0) throw new CommandError('usage', `The run's history has no entry ${entry}.`);

  if (json) console.log(safeJson({ verifications }));
  else if (verifications.length > 0)
    console.log(verifications.map((each) => verificationView(each, tail)).join('\n\n'));
  else console.error(run.verdict ? 'Nothing has been verified yet.' : 'The run has no contract.');
}

async function latestVerificationId({ run_id, execution_id }: RunDetail): Promise<number> {
  const latest = (await historyOf(run_id, execution_id)).findLast(({ kind }) => kind === 'verification');
  if (!latest) throw new Error('Nothing has been verified yet, so there is no evidence to grade.');
  return latest.id;
}

type VerifyOptions = RunOptions & { regrade?: number | true; contract?: string };

export async function verify(runArg: string, options: VerifyOptions): Promise<void> {
  const { contract, json } = options;
  if (contract !== undefined && !options.regrade)
    throw new CommandError('usage', "--contract goes only with --regrade, since a run's own contract never changes.");
  const run = await findRunWithContract(runArg, options);
  const regrade = options.regrade === true ? await latestVerificationId(run) : options.regrade;

  // The reply comes when the checks have run, and they have time limits of their own.
  const request = { query: executionQuery(run), body: { regrade, contract }, idleTimeout: NO_TIMEOUT };
  const entry = await call<VerificationView>('POST', runPath(run.run_id, '/verifications'), request);
  console.log(json ? safeJson(entry) : verificationView(entry, Infinity));
  if (entry.result !== 'passed') process.exitCode = EXIT.failed;
}

type WaiveOptions = RunOptions & { reason: string; verification?: number };

export async function waive(runArg: string, options: WaiveOptions): Promise<void> {
  const run = await findRunWithContract(runArg, options);
  const query = executionQuery(run);
  const hasKeptWorkspace = async (): Promise<boolean> =>
    (await call<RunContract>('GET', runPath(run.run_id, '/contract'), { query })).workspace_kept_until !== null;
  const hadWorkspace = await hasKeptWorkspace();
  const body = { reason: options.reason, verification_id: options.verification };
  // The reply may wait for a last checkpoint, which has a time limit of its own.
  const waiver = await call<VerificationView>('POST', runPath(run.run_id, '/waiver'), {
    query,
    body,
    idleTimeout: NO_TIMEOUT,
  });
  console.log(options.json ? safeJson(waiver) : verificationView(waiver, 0));
  if (hadWorkspace) console.error((await hasKeptWorkspace()) ? WORKSPACE_STAYS : WAIVER_REMOVES_WORKSPACE);
}
