import t from 'tap';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { checking, finishTask, HookedAgent } from '../../../support/hooked-agent.js';
import { contentsOf } from '../../../support/leaks.js';

const h = await Harness.start(t, {
  public_url: 'https://oz.acme-corp.example',
  environment: [{ name: 'NPM_TOKEN', value: 'old-secret-value' }],
});

const verify = (id) => h.request('POST', `/v1/runs/${id}/verifications`);
/** While /tmp/hold exists, a check that has got this far waits. */
const HELD = 'touch /tmp/checking; while [ -e /tmp/hold ]; do sleep 0.05; done';

async function duringChecks(agent, act) {
  await agent.sh('rm -f /tmp/checking; touch /tmp/hold');
  const verifying = verify(agent.id);
  await agent.sh('until [ -e /tmp/checking ]; do sleep 0.05; done');
  await act();
  await agent.sh('rm /tmp/hold');
  return (await verifying).body;
}

await t.test('an edit made while the checks run is not taken as checked', async (t) => {
  const agent = await HookedAgent.start(h, { contract: checking(`test ! -e broken || exit; ${HELD}`) });
  t.equal((await duringChecks(agent, () => agent.sh('touch broken'))).result, 'blocked');
  t.equal((await agent.exit()).verdict, 'blocked');
});

await t.test('a waiver given while the checks run stands', async (t) => {
  const agent = await HookedAgent.start(h, { contract: checking(`${HELD}; false`) });
  await verify(agent.id);
  await duringChecks(agent, () => h.request('POST', `/v1/runs/${agent.id}/waiver`, { body: { reason: 'Known' } }));
  t.equal((await h.show(agent.id)).verdict, 'waived');
});

await t.test('a check that takes its sandbox down blocks, and is not retried for ever', async (t) => {
  const run = await h.run({ extra: { contract: checking('kill -KILL -1; sleep 5') } });
  t.equal(run.verdict, 'blocked');
});

await t.test("a crash in a later turn does not inherit the earlier turn's handoff", async (t) => {
  const own = await Harness.start(t, { warp_poll_interval: '1s' });
  const agent = await HookedAgent.start(own, {
    kind: 'warp',
    contract: { ...checking('true'), require_handoff: true },
  });
  own.warp.runs.set(agent.id, { state: 'SUCCEEDED' });
  await eventually('it has passed', async () => (await own.show(agent.id)).verdict === 'passed');
  await own.stop();
  own.warp.runs.set(agent.id, { state: 'INPROGRESS' });
  await agent.sh('kill -KILL -1');
  await own.boot();
  t.hasStrict(await own.finished(agent.id), { outcome: 'failed', verdict: 'blocked' });
});

await t.test('a handoff that Warp could not show at the exit is found by checking again', async (t) => {
  h.warp.decide = ({ kind }) => (kind === 'run' ? 503 : undefined);
  const { run_id, verdict } = await h.run({ extra: { contract: { ...checking('true'), require_handoff: true } } });
  h.warp.decide = () => undefined;
  h.warp.runs.set(run_id, { state: 'SUCCEEDED' });
  t.strictSame([verdict, (await verify(run_id)).body.result], ['blocked', 'passed']);
});

await t.test(
  "masking spares the runtime's own links, and covers a secret that was rotated after the launch",
  async (t) => {
    const agent = await HookedAgent.start(h, {
      contract: { ...checking('echo "$NPM_TOKEN"'), require_handoff: true },
      env: { GITHUB_ORG: 'acme-corp' },
    });
    h.settings.environment[0].value = 'new-secret-value';
    await h.restart();
    const { url } = JSON.parse((await agent.sh('echo Notes | oz-document notes')).stdout);
    t.equal((await agent.bash(finishTask('success', `Done for acme-corp: ${url}`))).status, 0);
    t.equal((await agent.standing()).handoff.summary, `Done for ***: ${url}`);
    t.notMatch(contentsOf(h.settings.data_dir), 'new-secret-value');
  },
);

await t.test('a check that stops its own sandbox each time ends in a block', async (t) => {
  const id = await h.dispatch({ extra: { contract: checking('kill -9 -1; sleep 5') } });
  t.equal((await h.finished(id)).verdict, 'blocked');
  t.match(JSON.stringify(await h.get(`/v1/runs/${id}/verifications`)), 'The sandbox stopped during the checks.');
});
