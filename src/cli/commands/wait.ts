import { setTimeout as sleep } from 'node:timers/promises';
import { call } from '../client/api.js';
import { throughOutages } from '../client/outage.js';
import { findRun, pinned, type RunDetail, type RunOptions, runPath } from '../client/runs.js';
import { CommandError, EXIT } from '../exit.js';
import { succeeded, summary } from '../render/format.js';
import { safeJson } from '../render/text.js';

/** A server that is stopping answers at once, and is not asked again at once. */
const PAUSE_MS = 100;

const isSettled = ({ state, verdict }: RunDetail): boolean => state === 'finished' && verdict !== 'pending';

export async function untilSettled(found: RunDetail): Promise<RunDetail> {
  let run = found;
  while (!isSettled(run)) {
    run = await throughOutages(() => call('GET', runPath(found.run_id), { query: { ...pinned(found), wait: '30s' } }));
    if (!isSettled(run)) await sleep(PAUSE_MS);
  }
  return run;
}

export async function wait(typed: string, options: RunOptions & { timeout?: number }): Promise<void> {
  const found = await findRun(typed, options);
  const expire = async (timeout: number): Promise<never> => {
    await sleep(timeout, undefined, { ref: false });
    throw new CommandError('timedOut', `${found.run_id} did not finish in time. It has been left as it is.`);
  };
  const run = await Promise.race([
    untilSettled(found),
    ...(options.timeout === undefined ? [] : [expire(options.timeout)]),
  ]);
  console.log(options.json ? safeJson(run) : summary(run));
  if (!succeeded(run)) process.exitCode = EXIT.failed;
}
