import { setTimeout as sleep } from 'node:timers/promises';
import type { Status } from '../api/routes/server.js';
import type { Event, Run } from '../api/run-view.js';
import { blocked, documented, refusedThenPassed } from './contract-scenes.js';
import type { Work } from './contract-scenes.js';
import { standInFile } from './images.js';
import { standInPayload } from './payload.js';
import type { StandInRun } from './payload.js';
import type { StandInWarp } from './stand-in-warp.js';

interface Scene extends Work {
  outcome: Run['outcome'];
}

const SCENES: Scene[] = [
  {
    title: 'Fix the flaky checkout test',
    prompt: 'The checkout test fails one time in ten. Find out why and fix it.',
    script: `echo "Signing in with $WARP_API_KEY"; echo 'Running the tests'; sleep 1; printf '\\033[32m42 passed\\033[0m\\n'`,
    outcome: 'completed',
  },
  {
    title: 'Upgrade the payment client',
    prompt: 'Move to the new major version of the payment client.',
    script: `echo 'Installing dependencies'; sleep 1; printf '\\033[31merror:\\033[0m no matching version\\n' >&2; exit 1`,
    outcome: 'failed',
  },
  {
    title: 'Rewrite the billing service',
    prompt: 'Rewrite the billing service from scratch.',
    script: `echo 'Reading the code'; idle`,
    outcome: 'cancelled',
  },
];

/** A large engine is not filled. */
const MOST_IDLERS = 16;

export interface Stage extends Pick<StandInRun, 'image' | 'agentImage'> {
  url: string;
  token: string;
  warp: StandInWarp;
}

async function api<T>({ url, token }: Stage, path: string, body?: object): Promise<T> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(url + path, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as T;
}

/** What is worth telling of the gate's events. */
function gateWords({ type, detail }: Event): string | undefined {
  const { result, at, status } = detail as Record<string, string>;
  if (type === 'verified') return `verification ${result}`;
  if (type === 'handed_off') return `Warp heard the agent report ${status}`;
  if (type !== 'refused') return undefined;
  return at === 'turn_end'
    ? "refused: a follow-up gives the agent the failing check's output"
    : "refused: the hook gives the agent the failing check's output, and Warp hears nothing";
}

async function play(stage: Stage, { outcome, ...scene }: Scene): Promise<void> {
  const payload = standInPayload({ ...stage, ...scene, warpUrl: stage.warp.url });
  const { run_id } = payload;
  const startedAt = Date.now();
  const say = (at: number, words: string): void => console.log(`  ${`+${at - startedAt} ms`.padStart(9)}  ${words}`);
  console.log(`\n${scene.title} (${run_id})`);
  await api(stage, '/oz/dispatch', payload);

  let [seen, state] = [0, ''];
  while (state !== 'finished') {
    if (Date.now() - startedAt > 120_000) throw new Error(`The run is still ${state} after two minutes.`);
    await sleep(100);
    const { events } = await api<{ events: Event[] }>(stage, `/v1/runs/${run_id}/events`);
    for (const event of events.slice(seen)) {
      const at = Date.parse(event.at);
      if (event.type === 'reported')
        say(at, `Warp received report-shutdown ${stage.warp.received('report-shutdown', run_id)[0]?.body}`);
      const told = gateWords(event);
      if (told) say(at, told);
      if (event.type === 'stop_requested') say(at, 'cancel requested');
      if (event.state !== state) say(at, (state = event.state));
      if (event.type !== 'launched' || outcome !== 'cancelled') continue;
      await stage.warp.until('started', run_id);
      await api(stage, '/oz/cancel', { run_id, execution_id: '' });
    }
    seen = events.length;
  }

  const run = await api<Run>(stage, `/v1/runs/${run_id}?wait=60s`);
  console.log(
    `  ${run.outcome}${run.verdict ? `, verdict ${run.verdict}` : ''}${run.failure ? `: ${run.failure.message}` : ''}`,
  );
  if (run.outcome !== outcome || run.report.state !== 'sent')
    throw new Error(`That run should have been ${outcome} and reported.`);
  if (scene.contract && run.verdict !== 'passed') throw new Error('That run should have passed.');
}

/** Sends a run of each kind, and prints each one's way through its states. */
export async function tour(stage: Stage): Promise<void> {
  for (const scene of SCENES) await play(stage, scene);
  await play(stage, { ...refusedThenPassed(!!stage.agentImage), outcome: 'completed' });
}

/** Leaves a run of every sort for the console to show, with every slot taken and two runs in the queue. */
export async function populate(stage: Stage): Promise<void> {
  const send = async (run: Partial<StandInRun>, extra?: object): Promise<string> => {
    const payload = { ...standInPayload({ ...stage, warpUrl: stage.warp.url, ...run }), ...extra };
    await api(stage, '/oz/dispatch', payload);
    return payload.run_id;
  };
  const finished = (runId: string): Promise<Run> => api(stage, `/v1/runs/${runId}?wait=60s`);

  const followUp = async (): Promise<void> => {
    const title = 'Add an index for the slow order search';
    const runId = await send({ title, script: `echo 'Added the index'; echo 'Opened a pull request'` });
    await finished(runId);
    if (stage.agentImage) await finished(await send(documented(runId)));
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
    send(blocked(!!stage.agentImage)).then(finished),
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
