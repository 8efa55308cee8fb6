import t from 'tap';
import { eventually } from '../../support/eventually.js';
import { CONTRACT, finishTask } from '../../support/hooked-agent.js';
import { InProcessServer } from '../../support/in-process-server.js';
import { MemoryAgent } from '../../support/memory-agent.js';

const h = await InProcessServer.start();

const waive = (id, reason) => h.request('POST', `/v1/runs/${id}/waiver`, { body: { reason } });
const verdictOf = async (id) => (await h.show(id)).verdict;

async function historyOf(id) {
  const { verifications } = await h.get(`/v1/runs/${id}/verifications`);
  return verifications.map(({ kind, trigger, result }) => `${kind === 'verification' ? trigger : kind} ${result}`);
}

/** Runs an agent with no hooks, which does some work, tells Warp that it has succeeded, and exits. */
function runUnhooked(work) {
  return h.run({ script: `${work}; ${finishTask('success', 'Done.')}`, contract: CONTRACT });
}

await t.test('a stop and a false success are refused in the turn, and pass once the work is done', async (t) => {
  const agent = await MemoryAgent.start(h);
  t.match(await agent.stop(), /check "unit" failed.*1 failed, with \*\*\*/s);
  t.equal(await verdictOf(agent.id), 'blocked');
  t.match((await agent.bash(finishTask('success', 'Done.'))).refused, /check "unit" failed/);
  t.strictSame(agent.told, [], 'Warp never hears the false success');

  await agent.sh('touch fixed');
  t.equal((await agent.bash(finishTask('success', 'Fixed the race.'))).status, 0);
  t.equal(await agent.stop(), undefined);
  t.strictSame(agent.told, [{ success: true, summary: 'Fixed the race.' }]);
  t.hasStrict(await agent.standing(), { verdict: 'passed', hooks: ['codex'], handoff: { summary: 'Fixed the race.' } });

  t.hasStrict(await agent.exit(), { outcome: 'completed', verdict: 'passed' });
  const history = ['stop blocked', 'finish_task blocked', 'finish_task passed', 'stop passed', 'exit passed'];
  t.strictSame(await historyOf(agent.id), history);
});

await t.test('after three refusals the run is blocked, and a waiver holds only for the work it saw', async (t) => {
  const agent = await MemoryAgent.start(h);
  t.equal((await waive(agent.id, 'Too early')).status, 409);
  for (let refusals = 0; refusals < 3; refusals++) t.ok(await agent.stop());
  t.equal(await agent.stop(), undefined);
  t.match(agent.told, [{ success: false, summary: /^Cause: .*3 refusals.*"unit" failed/ }]);

  t.equal((await waive(agent.id, 'The test is wrong')).status, 201);
  t.equal(await verdictOf(agent.id), 'waived');
  await agent.sh('touch later-change');
  t.equal((await agent.exit()).verdict, 'blocked');
});

await t.test('work is verified after the exit, in a fresh sandbox on its workspace, which then goes', async (t) => {
  const { run_id: id, verdict } = await runUnhooked('touch fixed');
  t.strictSame([verdict, await historyOf(id)], ['passed', ['exit passed']]);

  const { sandbox } = (await h.event(id, 'sandbox_assigned')).detail;
  t.equal(h.engine.asked('sandboxes.create').filter(([, shape]) => shape.workspaceOf === sandbox).length, 1);
  await eventually('the workspace is removed', () => h.engine.asked('workspaces.remove').flat().includes(sandbox));
});

await t.test('exit 0 with a failing check is blocked, and stays so until it is waived', async (t) => {
  const { run_id: id, ...run } = await runUnhooked('true');
  t.hasStrict(run, { outcome: 'completed', verdict: 'blocked', report: { state: 'sent' } });
  const again = await h.request('POST', `/v1/runs/${id}/verifications`);
  t.hasStrict(again, { status: 201, body: { result: 'blocked', checks: [{ status: 'failed', exit_code: 1 }] } });

  t.hasStrict(await waive(id, 'The test is wrong'), {
    status: 201,
    body: { by: 'admin', reason: 'The test is wrong' },
  });
  t.equal(await verdictOf(id), 'waived');
  t.strictSame(await historyOf(id), ['exit blocked', 'request blocked', 'waiver waived']);
});

await h.close(t.passing());
