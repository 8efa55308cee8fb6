import t from 'tap';
import { docker } from '#src/demo/images.js';
import { EngineProxy, faults } from '../../../support/engine-proxy.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { image, PREFIX } from '../../../support/images.js';
import { publish, registryFront } from '../../../support/registries.js';

const [proxy, front] = [await EngineProxy.start(t), await registryFront(t)];
const mirror = PREFIX.replace(process.env.REGISTRY, front.host);
const settings = {
  pull_policy: 'always',
  image_mappings: [{ from: 'acme', to: mirror }],
  allowed_images: ['acme/*'],
};
const h = await Harness.start(t, settings, proxy.env);
await image('wrapped', { changes: ['ENTRYPOINT ["env", "WRAPPED=yes"]'] });
for (const name of ['task', 'agent', 'wrapped']) await publish(`${PREFIX}/${name}`);
h.images = { image: 'acme/task', agentImage: 'docker.io/acme/agent:latest' };

await t.test(
  "images come from the mirror, the image's ENTRYPOINT wraps the agent, and others are refused",
  async (t) => {
    const run = await h.run({ image: 'acme/wrapped', script: 'echo $WRAPPED' });
    t.has(run, {
      outcome: 'completed',
      log: 'yes\n',
      images: [{ image: `${mirror}/wrapped:latest`, unchecked: false }],
    });
    const { status, text } = await h.request('POST', '/oz/dispatch', {
      body: h.payload({ agentImage: 'acme2/agent' }),
    });
    t.same([status, /allowed_images/.test(text)], [400, true]);
  },
);

await t.test(
  'a run goes ahead while the registry rate-limits, and shows that its images were not checked',
  async (t) => {
    front.status = 429;
    const run = await h.run({ image: 'acme/wrapped' });
    front.status = undefined;
    t.has(run, { outcome: 'completed', images: [{ unchecked: true }, { unchecked: true }] });
    t.equal((await h.events(run.run_id)).filter(({ type }) => type === 'image_unchecked').length, 2);
  },
);

await t.test("one run's cancel leaves a shared pull to the other, and a lost create is made up for", async (t) => {
  let release;
  const held = proxy.on(
    /^POST \/images\/create.*task/,
    faults.holdUntil(new Promise((resolve) => (release = resolve))),
  );
  const lost = proxy.on(/^POST \/containers\/create.*-agent-/, faults.loseReply, { times: 1 });
  const [cancelled, other] = [await h.dispatch(), await h.dispatch()];
  await eventually('the pull has begun', () => held.hits > 0);
  await h.cancel(cancelled);
  t.has(await h.finished(cancelled), { outcome: 'cancelled' });
  release();
  t.has(await h.finished(other), { outcome: 'completed' });
  t.same([lost.hits, ...[cancelled, other].map((id) => h.warp.received('started', id).length)], [1, 0, 1]);
});

await t.test('a cancel between create and start launches nothing and leaves nothing', async (t) => {
  let release;
  const held = proxy.on(/-agent-\w+\/start/, faults.holdUntil(new Promise((resolve) => (release = resolve))));
  const id = await h.dispatch();
  await eventually('the sandbox is made', () => held.hits > 0);
  await h.cancel(id);
  t.has(await h.finished(id), { outcome: 'cancelled', report: { state: 'sent' } });
  release();
  await eventually('no sandbox is left', async () => (await h.objects('container', '-agent-')).length === 0);
  t.same(h.warp.received('started', id), []);
});

await t.test('behind a proxy that cuts streams and goes away, a run keeps its log and its exit code', async (t) => {
  const id = await h.started({ script: 'seq 3; until [ -e go ]; do sleep 0.05; done; seq 4 6; exit 9' });
  const cuts = proxy.on(/\/logs.*follow=true|^GET \/events\?since/, faults.cutAfter(50));
  proxy.cut();
  await eventually('streams have been cut', () => cuts.hits > 4);
  await proxy.down();
  await eventually('the engine is missed', async () => (await h.request('GET', '/readyz')).status === 503);
  await proxy.up();
  const { state, sandbox } = await h.show(id);
  t.equal(state, 'running');
  await docker('exec', '--detach', sandbox, 'touch', 'go');
  t.has(await h.finished(id), { exit_code: 9, report: { state: 'sent' } });
  t.equal(await h.logs(id), '1\n2\n3\n4\n5\n6\n');
});
