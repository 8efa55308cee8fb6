import { setTimeout as sleep } from 'node:timers/promises';
import { call } from '../client/api.js';
import { retryWhileUnreachable } from '../client/retry.js';
import { executionQuery, findRun, type RunDetail, type RunOptions, runPath } from '../client/runs.js';
import { CommandError, EXIT } from '../exit.js';
import { safeJson } from '../render/control-characters.js';
import { succeeded, summary } from '../render/format.js';

/** A stopping server ends a long poll at once, so polls need a pause between them. */
const POLL_PAUSE_MS = 100;

const isFinished = ({ state, verdict }: RunDetail): boolean => state === 'finished' && verdict !== 'pending';

export async function waitUntilFinished(found: RunDetail): Promise<RunDetail> {
  let run = found;
  while (!isFinished(run)) {
    run = await retryWhileUnreachable(() =>
      call('GET', runPath(found.run_id), { query: { ...executionQuery(found), wait: '30s' } }),
    );
    if (!isFinished(run)) await sleep(POLL_PAUSE_MS);
  }
  return run;
}

export async function wait(runArg: string, options: RunOptions & { timeout?: number }): Promise<void> {
  const found = await findRun(runArg, options);
  const expire = async (timeout: number): Promise<never> => {
    await sleep(timeout, undefined, { ref: false });
    throw new CommandError('timedOut', `${found.run_id} did not finish in time. It has been left as it is.`);
  };
  const run = await Promise.race([
    waitUntilFinished(found),
    ...(options.timeout === undefined ? [] : [expire(options.timeout)]),
  ]);
  console.log(options.json ? safeJson(run) : summary(run));
  if (!succeeded(run)) process.exitCode = EXIT.failed;
}
