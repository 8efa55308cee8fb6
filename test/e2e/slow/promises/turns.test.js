import t from 'tap';
import { Harness } from '../../../support/harness.js';
import { realisticImages } from '../../../support/images.js';
import { TurnTakingAgent } from '../../../support/turn-taking-agent.js';

await realisticImages();
const [h, brief] = await Promise.all([
  Harness.start(t, { max_runs: 1, warp_poll_interval: '400ms' }),
  Harness.start(t, { run_timeout: '2s' }),
]);
const interrupt = (agent) => agent.take({ is: 'interrupt' });

await t.test('an agent works until its time is up, and is then timed out', async (t) => {
  const run = await brief.run({ script: 'echo "working [$WARP_SANDBOX_DEADLINE]"; idle' });
  t.match(run, { outcome: 'timed_out', log: 'working []\n' });
  t.equal(brief.reports(run.run_id)[0].error.category, 'timeout');
});

await t.test('an agent that only waits for a follow-up when its time is up has not failed', async (t) => {
  const run = await brief.run({ script: `post stand-in/status '{"state":"SUCCEEDED"}'; idle` });
  t.hasStrict(run, { outcome: 'completed', stop_reason: 'idle', failure: null });
  t.strictSame(brief.reports(run.run_id), [{}]);
});

for (const [name, options] of [
  ['with no contract', {}],
  ['under a contract', { contract: { title: 'Hand over', objective: 'It is done' } }],
  ['of Claude Code', { contract: { title: 'Hand over', objective: 'It is done' }, harness: 'claude' }],
]) {
  await t.test(`an interrupted turn ${name} leaves the agent idle, until its slot is needed`, async (t) => {
    const agent = await TurnTakingAgent.start(t, h, options);
    await agent.shell('echo kept >note');
    await interrupt(agent);
    await agent.polled();
    t.hasStrict(await h.show(agent.id), { state: 'running', stop_reason: null, warp: { state: 'CANCELLED' } });
    t.strictSame(agent.sent('followup'), [], 'nobody overrules the person who interrupted');

    await agent.take({ is: 'prompt', text: 'Go on.' });
    const waiter = await h.dispatch();
    await agent.polled();
    t.equal((await agent.shell('cat note')).output, 'kept\n', 'an agent that works again keeps its slot');
    await interrupt(agent);
    t.hasStrict(await h.finished(agent.id), { outcome: 'completed', stop_reason: 'idle' });
    t.equal((await h.finished(waiter)).outcome, 'completed');
  });
}

await t.test("the worker's cancel stops an interrupted agent, and those words at Warp stop a launch", async (t) => {
  const agent = await TurnTakingAgent.start(t, h);
  await h.request('PUT', '/v1/drain');
  const queued = await h.dispatch();
  h.warp.runs.set(queued, { state: 'CANCELLED', status_message: { message: 'Cancelled by user' } });
  await interrupt(agent);
  await agent.polled();
  await h.cancel(agent.id);
  t.hasStrict(await h.finished(agent.id), { outcome: 'cancelled', stop_reason: 'cancel' });

  await h.request('DELETE', '/v1/drain');
  t.hasStrict(await h.finished(queued), { outcome: 'cancelled', stop_reason: 'cancelled_at_warp', running_at: null });
});

await t.test('the error with which the CLI gives up on an interrupted turn is not a failure', async (t) => {
  const agent = await TurnTakingAgent.start(t, h, { idleOnComplete: '0s' });
  h.warp.direct(agent.id, { is: 'interrupt' });
  t.hasStrict(await h.finished(agent.id), { outcome: 'cancelled', failure: null });
  t.strictSame(h.reports(agent.id), [{}]);
});
