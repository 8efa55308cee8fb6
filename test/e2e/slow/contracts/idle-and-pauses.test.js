import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { turnTaking } from '#src/demo/conversation.js';
import { Harness } from '../../../support/harness.js';
import { CONTRACT, finishTask } from '../../../support/hooked-agent.js';
import { TurnTakingAgent } from '../../../support/turn-taking-agent.js';

const h = await Harness.start(t, { warp_poll_interval: '400ms', pause_limit: '3s' });
const claude = (t, options) => TurnTakingAgent.start(t, h, { harness: 'claude', contract: CONTRACT, ...options });
const pause = (agent) => agent.take({ is: 'stop', background: ['npm run dev'] });
t.jobs = 3;

t.test('an agent that was sent back outlasts its idle window, which begins when its turn is over', async (t) => {
  const agent = await claude(t, { idleOnComplete: '2s' });
  t.ok((await agent.stop()).refused);
  t.equal(agent.sent('status').at(-1).state, 'SUCCEEDED', "Warp's plugin has reported the refused stop");
  await sleep(3000);
  await agent.shell('touch fixed');
  await agent.shell(finishTask('success', 'Fixed.'));
  const before = Date.now();
  t.notOk((await agent.stop()).refused);

  const run = await h.finished(agent.id);
  t.hasStrict(run, { outcome: 'completed', stop_reason: 'idle', verdict: 'passed' });
  t.ok(Date.parse(run.reporting_at) >= before + 2000);
  t.strictSame(h.reports(agent.id), [{}]);
});

t.test('a follow-up within the idle window keeps the agent', async (t) => {
  const agent = await claude(t, { idleOnComplete: '4s', contract: { ...CONTRACT, require_handoff: false } });
  await agent.shell('touch fixed');
  await agent.stop();
  await agent.take({ is: 'prompt', text: 'One more thing.' });
  await sleep(5000);
  t.hasStrict(await h.show(agent.id), { state: 'running', stop_reason: null });
});

t.test('an agent that waits for an answer from a person does so for its idle window only', async (t) => {
  const agent = await claude(t, { idleOnComplete: '1s' });
  h.warp.runs.set(agent.id, { state: 'BLOCKED', status_message: { message: 'Which database should I use?' } });
  t.hasStrict(await h.finished(agent.id), { stop_reason: 'idle', verdict: 'blocked' });
});

t.test('with no hooks, the checks at the end of a turn do not use up the idle window', async (t) => {
  const checks = [{ id: 'slow', command: 'sleep 2; test -e fixed' }];
  const agent = await TurnTakingAgent.start(t, h, {
    contract: { ...CONTRACT, criteria: [], verifier: { checks } },
    idleOnComplete: '1s',
    script: `unset WARP_HOOK_DIRS; ${turnTaking({ inContainer: true })}`,
  });
  await agent.stop('Done.');
  t.match((await agent.next()).output, /"slow" failed/, 'the follow-up finds the agent alive');
  await agent.shell('touch fixed');
  await agent.stop('Really done.');
  t.hasStrict(await h.finished(agent.id), { outcome: 'completed', stop_reason: 'idle', verdict: 'passed' });
});

t.test('a run that was made to wait for its first prompt ends cleanly if none comes', async (t) => {
  const payload = h.payload({ contract: CONTRACT, idleOnComplete: '1s', script: 'echo "$@"' });
  payload.base_args.push('--skip-initial-turn');
  await h.finished(await h.send(payload));
  const [, seconds] = /--idle-on-complete (\d+)s/.exec(await h.logs(payload.run_id));
  t.ok(seconds > 600 && seconds < 700, "the CLI's own timer stays, with room for a check of ten minutes");
});

t.test('a stop that waits for background work is not judged', async (t) => {
  const agent = await claude(t, { idleOnComplete: '0s' });
  for (let times = 0; times < 5; times++) t.notOk((await pause(agent)).refused);
  await agent.polled();
  await agent.shell('touch fixed');
  await agent.shell(finishTask('success', 'Fixed.'));
  await pause(agent);
  t.hasStrict(await h.finished(agent.id), { verdict: 'passed' }, 'after a handoff, a stop is a stop');
  t.strictSame(agent.sent('finish-task'), [{ success: true, summary: 'Fixed.' }]);
});

t.test('an agent cannot pause for ever', async (t) => {
  const agent = await claude(t);
  const answers = [];
  while (agent.sent('finish-task').length === 0 && answers.length < 20) answers.push(!!(await pause(agent)).refused);
  t.strictSame(answers, [...Array(12).fill(false), true, true, true, false]);
  t.match(agent.sent('finish-task')[0], { success: false, summary: /3 refusals/ });
});

t.test('a server that is left running does not avoid the gate', async (t) => {
  const agent = await claude(t, { idleOnComplete: '0s' });
  await pause(agent);
  t.match((await agent.next()).output, /"unit" failed.*finish-task/s, 'after pause_limit, a follow-up wakes the agent');
  await agent.shell('touch fixed');
  await agent.shell(finishTask('success', 'Fixed.'));
  await pause(agent);
  t.equal((await h.finished(agent.id)).verdict, 'passed');
});

t.test('a turn that falls silent after a refused stop does not hold its slot until the time limit', async (t) => {
  const agent = await claude(t, { idleOnComplete: '0s' });
  h.warp.decide = ({ kind, runId }) => (kind === 'followup' && runId === agent.id ? 403 : undefined);
  t.ok((await agent.stop()).refused);
  await agent.take({ is: 'interrupt' });
  t.hasStrict(await h.finished(agent.id), { stop_reason: 'idle', verdict: 'blocked' });
  t.match(agent.sent('finish-task'), [{ success: false }]);
});

t.test('a follow-up whose hook never arrived still keeps the agent', async (t) => {
  const agent = await claude(t, { idleOnComplete: '2s', contract: { ...CONTRACT, require_handoff: false } });
  await agent.shell('touch fixed');
  await agent.stop();
  h.warp.runs.set(agent.id, { state: 'INPROGRESS' });
  await sleep(4000);
  t.hasStrict(await h.show(agent.id), { state: 'running', stop_reason: null });
});
