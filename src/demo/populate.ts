import type { Status } from '../api/routes/server.js';
import { reportBlocker, writeFindings } from './contract-scenes.js';
import { standInFile } from './images.js';
import type { StandInRun } from './payload.js';
import { api, dispatch, type Stage } from './stage.js';

/** A large engine is not filled. */
const MOST_IDLERS = 16;

/** Leaves a run of every sort for the console to show, with every slot taken and two runs in the queue. */
export async function populate(stage: Stage): Promise<void> {
  const send = (run: Partial<StandInRun>, extra?: object): Promise<string> => dispatch(stage, run, extra);
  const finished = (runId: string): Promise<unknown> => api(stage, `/v1/runs/${runId}?wait=60s`);

  const followUp = async (): Promise<void> => {
    const title = 'Add an index for the slow order search';
    const runId = await send({ title, script: `echo 'Added the index'; echo 'Opened a pull request'` });
    await finished(runId);
    if (stage.agentImage) await finished(await writeFindings(stage, runId));
    const prompt = 'Build the index concurrently, so that the migration does not lock the table.';
    await finished(await send({ title, prompt, runId, executionId: '2', script: `echo 'Updated the pull request'` }));
  };
  // Without containers there is no image to miss, and no memory limit to stop the hog.
  const failures = stage.agentImage
    ? [
        send({ title: 'Refresh the search snapshots', image: `${stage.image.replace(/:[^:/]*$/, '')}:no-such-tag` }),
        send(
          { title: 'Profile the nightly import', script: `echo 'Loading the export'; head -c 512m /dev/zero | tail` },
          { instance_shape: { memory_gb: 1 / 32 } },
        ),
      ]
    : [];
  await Promise.all([
    followUp(),
    stage.forge && reportBlocker(stage).then(finished),
    ...failures.map((sent) => sent.then(finished)),
  ]);

  await send({
    title: 'Move order totals to integer cents',
    prompt: 'Order totals are floats and drift by a cent.\n\nStore them as integer cents, and keep the suite green.',
    script: standInFile('busy-agent.sh').toString(),
  });
  const { capacity } = await api<Status>(stage, '/v1/status');
  const services = ['checkout', 'catalogue', 'shipping', 'accounts', 'search'];
  for (let index = 0; index <= Math.min(capacity ?? 1, MOST_IDLERS); index++) {
    const title = `Update the dependencies of ${services[index % services.length]}`;
    await send({ title, script: `echo 'Reading the lock file'; idle` });
  }
}
