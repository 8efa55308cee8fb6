import { randomUUID } from 'node:crypto';
import type { Run } from '../api/schemas/run.js';
import { callApi, type DemoContext, dispatch } from './context.js';
import { fixFailingTest } from './contract-scenarios.js';
import { narrate } from './narration.js';
import type { Call } from './stand-in-warp.js';

interface Scenario {
  title: string;

  expected: Pick<Run, 'outcome' | 'verdict'>;
  start(context: DemoContext, run: { title: string; runId: string }): Promise<unknown>;
}

const SIMPLE_SCENARIOS: Scenario[] = [
  {
    title: 'Check the licences of our dependencies',
    expected: { outcome: 'completed', verdict: null },
    start: (context, run) =>
      dispatch(context, {
        ...run,
        script: `echo "Signing in with $WARP_API_KEY"; sleep 1; printf '\\033[32mAll are allowed\\033[0m\\n'`,
      }),
  },
  {
    title: 'Upgrade the payment client',
    expected: { outcome: 'failed', verdict: null },
    start: (context, run) =>
      dispatch(context, {
        ...run,
        prompt: 'Move to the new major version of the payment client.',
        script: `echo 'Installing dependencies'; sleep 1; printf '\\033[31merror:\\033[0m no matching version\\n' >&2; exit 1`,
      }),
  },
  {
    title: 'Rewrite the billing service',
    expected: { outcome: 'cancelled', verdict: null },
    async start(context, run) {
      await dispatch(context, { ...run, script: `echo 'Reading the code'; idle` });
      await context.warp.until('started', run.runId);
      await callApi(context, '/oz/cancel', { run_id: run.runId, execution_id: '' });
    },
  },
];

const REPOSITORY_SCENARIO: Scenario = {
  title: 'Fix the rounding of order totals',
  expected: { outcome: 'completed', verdict: 'passed' },
  start: fixFailingTest,
};

async function runScenario(context: DemoContext, scenario: Scenario): Promise<void> {
  const { title, expected } = scenario;
  const runId = randomUUID();
  const startedAt = performance.now();
  const print = (call: Call): void => {
    const time = `+${Math.round(call.at - startedAt)} ms`.padStart(9);
    for (const line of call.runId === runId ? narrate(call) : []) console.log(`  ${time}  ${line}`);
  };
  console.log(`\n${title} (${runId})`);
  context.warp.on('call', print);
  await scenario.start(context, { title, runId });
  await context.warp.until('report-shutdown', runId);
  const { outcome, verdict, failure } = await callApi<Run>(context, `/v1/runs/${runId}?wait=60s`);
  context.warp.off('call', print);

  const ending = `${outcome}${verdict ? `, verdict ${verdict}` : ''}${failure ? `: ${failure.message}` : ''}`;
  if (outcome !== expected.outcome || verdict !== expected.verdict)
    throw new Error(`That run should not have ended as ${ending}`);
  console.log(`  ${ending}`);
}

/** Sends a run of each kind, and prints what Warp receives of each. */
export async function tour(context: DemoContext): Promise<void> {
  console.log("Each timed line is a call that the stand-in Warp received. Under them is the runtime's own record.");
  for (const scenario of SIMPLE_SCENARIOS) await runScenario(context, scenario);
  if (context.forge) await runScenario(context, REPOSITORY_SCENARIO);
  else console.log('\nThe run on a real repository is left out, since it needs git, bash and npm.');
}
