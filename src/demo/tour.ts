import { randomUUID } from 'node:crypto';
import type { Run } from '../api/schemas/run.js';
import { fixFailingTest } from './contract-scenes.js';
import { narrate } from './narration.js';
import { api, dispatch, type Stage } from './stage.js';
import type { Call } from './stand-in-warp.js';

interface Scene {
  title: string;
  /** How the runtime must say that it ended. */
  expected: Pick<Run, 'outcome' | 'verdict'>;
  act(stage: Stage, run: { title: string; runId: string }): Promise<unknown>;
}

const SIMPLE_SCENES: Scene[] = [
  {
    title: 'Check the licences of our dependencies',
    expected: { outcome: 'completed', verdict: null },
    act: (stage, run) =>
      dispatch(stage, {
        ...run,
        script: `echo "Signing in with $WARP_API_KEY"; sleep 1; printf '\\033[32mAll are allowed\\033[0m\\n'`,
      }),
  },
  {
    title: 'Upgrade the payment client',
    expected: { outcome: 'failed', verdict: null },
    act: (stage, run) =>
      dispatch(stage, {
        ...run,
        prompt: 'Move to the new major version of the payment client.',
        script: `echo 'Installing dependencies'; sleep 1; printf '\\033[31merror:\\033[0m no matching version\\n' >&2; exit 1`,
      }),
  },
  {
    title: 'Rewrite the billing service',
    expected: { outcome: 'cancelled', verdict: null },
    async act(stage, run) {
      await dispatch(stage, { ...run, script: `echo 'Reading the code'; idle` });
      await stage.warp.until('started', run.runId);
      await api(stage, '/oz/cancel', { run_id: run.runId, execution_id: '' });
    },
  },
];

const REPOSITORY_SCENE: Scene = {
  title: 'Fix the rounding of order totals',
  expected: { outcome: 'completed', verdict: 'passed' },
  act: fixFailingTest,
};

async function play(stage: Stage, scene: Scene): Promise<void> {
  const { title, expected } = scene;
  const runId = randomUUID();
  const startedAt = performance.now();
  const print = (call: Call): void => {
    const time = `+${Math.round(call.at - startedAt)} ms`.padStart(9);
    for (const line of call.runId === runId ? narrate(call) : []) console.log(`  ${time}  ${line}`);
  };
  console.log(`\n${title} (${runId})`);
  stage.warp.on('call', print);
  await scene.act(stage, { title, runId });
  await stage.warp.until('report-shutdown', runId);
  const { outcome, verdict, failure } = await api<Run>(stage, `/v1/runs/${runId}?wait=60s`);
  stage.warp.off('call', print);

  const ending = `${outcome}${verdict ? `, verdict ${verdict}` : ''}${failure ? `: ${failure.message}` : ''}`;
  if (outcome !== expected.outcome || verdict !== expected.verdict)
    throw new Error(`That run should not have ended as ${ending}`);
  console.log(`  ${ending}`);
}

/** Sends a run of each kind, and prints what Warp receives of each. */
export async function tour(stage: Stage): Promise<void> {
  console.log("Each timed line is a call that the stand-in Warp received. Under them is the runtime's own record.");
  for (const scene of SIMPLE_SCENES) await play(stage, scene);
  if (stage.forge) await play(stage, REPOSITORY_SCENE);
  else console.log('\nThe run on a real repository is left out, since it needs git, bash and npm.');
}
