import { call } from '../client/api.js';
import { executionQuery, findRun, type RunDetail, type RunOptions, runPath } from '../client/runs.js';
import { CommandError } from '../exit.js';
import { safeJson } from '../render/control-characters.js';
import { summary } from '../render/format.js';
import { waitUntilFinished } from './wait.js';
import { cancelForWorker } from './worker-calls.js';

type Options = RunOptions & { force?: boolean; wait?: boolean };

export async function cancel(runArg: string | undefined, options: Options): Promise<void> {
  const { force, wait, json, execution } = options;
  if (runArg === undefined) {
    if (wait || json || execution !== undefined) throw new CommandError('usage', 'Name a run: oz-runtime cancel RUN');
    return cancelForWorker(options);
  }

  // The run is looked up first, since the server would store a cancel of a mistyped id for a later dispatch.
  const found = await findRun(runArg, options);
  const { run_id, execution_id, outcome } = found;
  if (outcome) console.error('It had already ended.');
  else await call('POST', '/oz/cancel', { body: { run_id, execution_id, force } });

  const run = wait
    ? await waitUntilFinished(found)
    : await call<RunDetail>('GET', runPath(run_id), { query: executionQuery(found) });
  console.log(json ? safeJson(run) : summary(run));
  if (!json && !force && run.state === 'running')
    console.error('The agent gets time to save a snapshot. --force kills it at once.');
}
