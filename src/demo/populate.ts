import type { Status } from '../api/routes/server.js';
import { callApi, type DemoContext, dispatch } from './context.js';
import { reportBlocker, writeFindings } from './contract-scenarios.js';
import { standInFile } from './images.js';
import type { StandInRun } from './payload.js';

/** This many idle runs are enough, even if they do not fill a large engine. */
const MAX_IDLE_RUNS = 16;

/** Leaves a run of every sort for the console to show, with every slot taken and two runs in the queue. */
export async function populate(context: DemoContext): Promise<void> {
  const send = (run: Partial<StandInRun>, extra?: object): Promise<string> => dispatch(context, run, extra);
  const finished = (runId: string): Promise<unknown> => callApi(context, `/v1/runs/${runId}?wait=60s`);

  const followUp = async (): Promise<void> => {
    const title = 'Add an index for the slow order search';
    const runId = await send({ title, script: `echo 'Added the index'; echo 'Opened a pull request'` });
    await finished(runId);
    if (context.agentImage) await finished(await writeFindings(context, runId));
    const prompt = 'Build the index concurrently, so that the migration does not lock the table.';
    await finished(await send({ title, prompt, runId, executionId: '2', script: `echo 'Updated the pull request'` }));
  };
  // Without containers, an image cannot be missing and no memory limit applies, so these two would not fail.
  const failures = context.agentImage
    ? [
        send({ title: 'Refresh the search snapshots', image: `${context.image.replace(/:[^:/]*$/, '')}:no-such-tag` }),
        send(
          { title: 'Profile the nightly import', script: `echo 'Loading the export'; head -c 512m /dev/zero | tail` },
          { instance_shape: { memory_gb: 1 / 32 } },
        ),
      ]
    : [];
  await Promise.all([
    followUp(),
    context.forge && reportBlocker(context).then(finished),
    ...failures.map((sent) => sent.then(finished)),
  ]);

  await send({
    title: 'Move order totals to integer cents',
    prompt:
      'ProxyConfig totals are floats and drift by a cent.\n\nStore them as integer cents, and keep the suite green.',
    script: standInFile('busy-agent.sh').toString(),
  });
  const { capacity } = await callApi<Status>(context, '/v1/status');
  const services = ['checkout', 'catalogue', 'shipping', 'accounts', 'search'];
  for (let index = 0; index <= Math.min(capacity ?? 1, MAX_IDLE_RUNS); index++) {
    const title = `Update the dependencies of ${services[index % services.length]}`;
    await send({ title, script: `echo 'Reading the lock file'; idle` });
  }
}
