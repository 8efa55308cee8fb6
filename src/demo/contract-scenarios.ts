import { randomUUID } from 'node:crypto';
import { type DemoContext, dispatch } from './context.js';
import { Conversation, finishTask, turnTaking } from './conversation.js';
import type { StandInRun } from './payload.js';
import { SHOP, SHOP_FIX } from './sample-repository.js';
import type { StandInForge } from './stand-in-forge.js';

const CONTRACT = {
  title: 'Fix and prove',
  objective: 'The reported bug is fixed, and the tests prove it',
  criteria: [{ id: 'green', description: 'The unit tests pass', check: 'unit' }],
  constraints: [
    { id: 'small', description: 'Keep the change small' },
    { id: 'tests', description: 'Weaken no test', rule: 'protect_paths', paths: ['test/**'], allow_additions: true },
  ],
  verifier: { checks: [{ id: 'unit', command: 'npm test', timeout: '1m' }] },
  require_pushed: true,
};

/** Containers have the gate's hooks, so there the agent plays Claude Code. On the host it plays the built-in agent. */
const playsClaude = (context: DemoContext): boolean => context.agentImage !== undefined;

/** Puts the sample repository on the forge, as the environment `shop`. */
export async function publishShop({ warp }: DemoContext, forge: StandInForge): Promise<void> {
  warp.environments.set('shop', { repositories: [await forge.create('shop', SHOP)] });
}

/** Starts an agent in a clone of the sample repository. It idles for no time, so the run ends with its turn. */
async function startConversation(context: DemoContext, run: Partial<StandInRun>): Promise<Conversation> {
  const runId = await dispatch(context, {
    script: turnTaking({ inContainer: playsClaude(context) }),
    harness: playsClaude(context) ? 'claude' : undefined,
    environment: 'shop',
    idleOnComplete: '0s',
    contract: CONTRACT,
    ...run,
    env: { GITHUB_ACCESS_TOKEN: context.forge?.token ?? '', ...run.env },
  });
  const agent = new Conversation(context.warp, runId);
  await agent.next();
  return agent;
}

/** The agent claims success with a test failing and is refused. It then fixes the bug, pushes, and passes. */
export async function fixFailingTest(context: DemoContext, run: Partial<StandInRun>): Promise<void> {
  const agent = await startConversation(context, { ...run, prompt: 'Some order totals are a cent short. Fix that.' });
  const branch = `round-prices-${randomUUID().slice(0, 4)}`;
  const summary = 'Prices are now **rounded** to the cent.';
  if (playsClaude(context)) {
    await agent.shell(finishTask('success', 'Done.'));
  } else {
    await agent.stop('Done.');
    await agent.next();
  }
  await agent.shell('npm test');
  await agent.shell(SHOP_FIX);
  await agent.shell('npm test');
  await agent.shell(`git commit -am 'Round prices to the cent' && git push origin HEAD:refs/heads/${branch}`);
  if (playsClaude(context)) await agent.shell(finishTask('success', summary));
  await agent.stop(summary);
}

/** The agent says why it cannot do the work. Returns the run's id. */
export async function reportBlocker(context: DemoContext): Promise<string> {
  const summary = `Cause: the tests need the new tax table, and the finance API refuses our key.
Owner: the finance team.
Action: give the agents read access to the tax table, then send a follow-up.`;
  const agent = await startConversation(context, { title: 'Apply the new tax rates' });
  await agent.shell(finishTask('failure', summary));
  if (playsClaude(context)) await agent.stop();
  return agent.runId;
}

/** A child run saves a document and links it, which needs the hooks. Returns the run's id. */
export async function writeFindings(context: DemoContext, parentRunId: string): Promise<string> {
  const findings = `# Why the order search is slow

Each search reads the whole \`orders\` table, since no index covers its filter.

| Query | Before | With an index |
|---|--:|--:|
| By customer | 840 ms | 3 ms |
| By date | 910 ms | 11 ms |

## What to do

1. Add an index on \`(customer_id, created_at)\`.
2. Build it **concurrently**, so that the table is not locked.`;
  const agent = await startConversation(context, {
    title: 'Find out why searching orders is slow',
    contract: { title: 'Research', objective: 'The question is answered, with the evidence in a document' },
    env: { OZ_PARENT_RUN_ID: parentRunId },
  });
  const { output } = await agent.shell(`oz-document findings <<'EOF'\n${findings}\nEOF`);
  const { url } = JSON.parse(output) as { url: string };
  const summary = `No index covers the search, so it reads every order. The findings say [what to do](${url}#what-to-do).`;
  await agent.shell(finishTask('success', summary));
  await agent.stop();
  return agent.runId;
}
