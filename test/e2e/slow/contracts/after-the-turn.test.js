import Sqlite from 'better-sqlite3';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { checking, CONTRACT, finishTask, HookedAgent } from '../../../support/hooked-agent.js';
import { PREFIX } from '../../../support/images.js';

const h = await Harness.start(t, { warp_poll_interval: '1s' });
const unhooked = (contract = CONTRACT) => HookedAgent.start(h, { kind: 'warp', contract });
const show = (id, state, message, more) => h.warp.runs.set(id, { state, status_message: { message }, ...more });

const verify = (id, body) => h.request('POST', `/v1/runs/${id}/verifications`, { body });
const history = async (id) => (await h.get(`/v1/runs/${id}/verifications`)).verifications;

await t.test('with no hooks, a turn that ends at Warp is checked and sent back', async (t) => {
  const agent = await unhooked();
  show(agent.id, 'SUCCEEDED', 'All done');
  t.match(
    JSON.parse((await h.warp.until('followup', agent.id)).body).message,
    /check "unit" failed.*1 failed, with \*\*\*/s,
  );
  await agent.sh('touch fixed');
  show(agent.id, 'SUCCEEDED', 'Really done');
  await eventually('it has passed', async () => (await h.show(agent.id)).verdict === 'passed');
  t.hasStrict((await agent.standing()).handoff, { status: 'success', summary: 'Really done', source: 'warp' });
  t.equal((await agent.exit()).verdict, 'passed');
  t.equal(h.warp.received('followup', agent.id).length, 1);
});

await t.test('an agent that never mends it, or that Warp takes no follow-up for, is reported as failed', async (t) => {
  const [stubborn, unreachable] = await Promise.all([unhooked(), unhooked()]);
  h.warp.decide = ({ kind, runId }) => (kind === 'followup' && runId === unreachable.id ? 403 : undefined);
  show(unreachable.id, 'SUCCEEDED', 'Done');
  for (let turn = 1; turn <= 4; turn++) {
    show(stubborn.id, turn === 2 ? 'BLOCKED' : 'SUCCEEDED', turn === 2 ? 'Blocked' : 'Done');
    await h.warp.until(turn < 4 ? 'followup' : 'finish-task', stubborn.id, turn < 4 ? turn : 1);
  }
  t.match(h.warp.received('followup', stubborn.id)[1].body, /three labelled parts/);
  t.match(stubborn.told, [{ success: false, summary: /3 refusals/ }]);
  t.match((await h.warp.until('finish-task', unreachable.id)).body, /Warp refused a follow-up/);
  for (const agent of [stubborn, unreachable]) t.equal((await agent.exit()).verdict, 'blocked');
  t.equal(h.warp.received('followup', stubborn.id).length, 3);
});

await t.test("with Warp's own hooks, the handoff still comes from Warp", async (t) => {
  const agent = await unhooked();
  await agent.sh('touch fixed');
  t.equal((await agent.hook('stop')).stdout, '{}');
  t.equal((await h.show(agent.id)).verdict, 'pending');
  t.equal((await agent.exit()).verdict, 'blocked', 'and with none there, it does not pass');
});

await t.test('a success that Warp shows in mid-turn costs an agent neither its slot nor its own failure', async (t) => {
  const own = await Harness.start(t, { max_runs: 1, warp_poll_interval: '400ms' });
  const agent = await HookedAgent.start(own);
  const pushSuccess = () => own.warp.runs.set(agent.id, { state: 'SUCCEEDED' });
  t.ok(await agent.stop());
  pushSuccess();
  const waiter = await own.dispatch();
  await eventually('the success has been seen', async () => (await own.show(agent.id)).warp.state === 'SUCCEEDED');
  await agent.bash(finishTask('failure', 'Cause: the build is broken. Owner: ops. Action: mend the build.'));
  pushSuccess();
  t.match(JSON.parse((await own.warp.until('finish-task', agent.id, 2)).body), {
    success: false,
    summary: /build is broken/,
  });
  t.equal((await own.show(agent.id)).stop_reason, null);
  await agent.stop();
  t.equal((await own.finished(waiter)).outcome, 'completed');
});

await t.test('a run is cancelled when its cost passes the budget', async (t) => {
  const agent = await unhooked({ ...checking(), budget_usd: 10 });
  show(agent.id, 'INPROGRESS', '', { request_usage: { inference_cost_usd: 9, compute_cost_usd: 1 } });
  await eventually('the cost is seen', async () => (await agent.standing()).cost_usd === 10);
  t.equal((await h.show(agent.id)).stop_reason, null);
  show(agent.id, 'INPROGRESS', '', {
    request_usage: { inference_cost_usd: 9, compute_cost_usd: 1, platform_cost_usd: 0.5 },
  });
  t.hasStrict(await h.finished(agent.id), { outcome: 'cancelled', stop_reason: 'budget', verdict: 'blocked' });
  t.match((await agent.standing()).reasons.at(-1).message, '$10.50');
});

await t.test('after the exit, checks run on all that the agent left, and the report does not wait', async (t) => {
  const contract = checking(
    { id: 'left', command: 'cat work && test -e /tmp/outside' },
    { id: 'slow', command: 'echo begun; sleep 600 & sleep 600', timeout: '1s', required: false },
    { id: 'clean', command: 'sleep 0.3; ! pgrep -x sleep' },
    { id: 'long', command: 'seq 200000', required: false },
    { id: 'flaky', command: 'test -e tried || { touch tried; exit 1; }' },
  );
  const run = await h.run({ script: 'echo kept >work; touch /tmp/outside', extra: { contract } });
  const id = run.run_id;
  t.hasStrict(run, { outcome: 'completed', verdict: 'blocked' });
  const [blocked] = await history(id);
  t.ok(run.finished_at < blocked.at);
  t.strictSame(
    blocked.checks.map(({ status }) => status),
    ['passed', 'failed', 'passed', 'passed', 'failed'],
  );
  t.match(blocked.checks, [
    { output: 'kept\n' },
    { output: 'begun\n', cause: /timeout of 1s/ },
    {},
    { output: /^1\n.*bytes left out.*\n200000\n$/s },
  ]);
  t.strictSame(
    blocked.reasons.map(({ subject }) => subject),
    ['flaky'],
  );
  t.ok(Date.parse((await h.get(`/v1/runs/${id}/contract`)).workspace_kept_until) > Date.now() + 86_400_000);

  const diagnostic = await verify(id, { regrade: blocked.id, contract: checking(contract.verifier.checks[0]) });
  t.hasStrict(diagnostic.body, { kind: 'diagnostic', result: 'passed', based_on: blocked.id });
  t.not(diagnostic.body.contract_digest, blocked.contract_digest);
  t.equal((await h.show(id)).verdict, 'blocked', 'a diagnostic changes no verdict');

  await h.restart();
  t.hasStrict(await verify(id), { status: 201, body: { result: 'passed', trigger: 'request', by: 'admin' } });
  t.equal((await h.show(id)).verdict, 'passed');

  const db = new Sqlite(`${h.settings.data_dir}/runtime.db`);
  for (const change of [
    "UPDATE verifications SET kind = 'waiver'",
    'DELETE FROM verifications',
    'REPLACE INTO verifications SELECT * FROM verifications',
  ]) {
    t.throws(() => db.exec(change), /append-only/);
  }
  db.close();
});

await t.test('a run that never launched, or that crashed, does not pass', async (t) => {
  const missing = await h.run({ image: `${PREFIX}/missing`, extra: { contract: CONTRACT } });
  t.equal(missing.verdict, 'blocked');
  t.hasStrict((await history(missing.run_id))[0].checks, [{ status: 'not_run' }]);
  t.equal((await verify(missing.run_id)).status, 409);
  t.equal((await h.run({ script: 'exit 1', extra: { contract: checking() } })).verdict, 'blocked');
});

await t.test('a crash during the last verification delays the verdict and loses nothing', async (t) => {
  const id = await h.dispatch({ extra: { contract: checking({ id: 'slow', command: 'sleep 1' }) } });
  await h.inState(id, 'finished');
  await h.restart();
  t.equal((await h.finished(id)).verdict, 'passed');
});

await t.test(
  'runs under a contract start from standbys, those with none get nothing extra, and a kept workspace expires',
  async (t) => {
    const own = await Harness.start(t, {
      standbys: 1,
      keep_blocked: '100ms',
      sweep_interval: '200ms',
      contract_rules: [{ metadata: { strict: 'yes' }, contract: checking({ id: 'never', command: 'false' }) }],
    });
    const strict = { env: { WARP_METADATA_STRICT: 'yes' } };
    const first = await own.run(strict);
    await eventually('a standby is ready', async () => (await own.get('/v1/status')).standbys === 1);
    const second = await own.run(strict);
    t.hasStrict((await own.events(second.run_id)).find(({ type }) => type === 'sandbox_assigned').detail, {
      standby: true,
    });
    t.match(await own.request('POST', `/v1/runs/${first.run_id}/verifications`), {
      status: 409,
      body: { detail: /removed/ },
    });

    const id = await own.started({ script: 'ls /opt/oz-runtime 2>&1; echo "[$WARP_HOOK_DIRS]"; idle' });
    const { sandbox, verdict } = await own.inState(id, 'running');
    t.strictSame([verdict, await docker('inspect', '-f', '{{len .Mounts}}', sandbox)], [null, '1']);
    t.match(
      await eventually('it has printed', async () => (await own.logs(id)).match(/.*\n\[.*/)?.[0]),
      /No such file.*\n\[\]/,
    );
    await own.stop();
    t.strictSame(await own.objects('volume', 'workspace'), []);
  },
);
