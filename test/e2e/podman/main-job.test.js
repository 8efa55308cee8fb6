import { execFileSync } from 'node:child_process';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { assertChecksAfterExit } from '../../support/after-exit.js';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';

const h = await Harness.start(t, { pull_policy: 'always', standbys: 1 });
const images = Object.values(h.images);
for (const name of images) execFileSync('podman', ['push', '--quiet', '--tls-verify=false', name]);
await docker('rmi', ...images);

await t.test('nothing launches until the operator accepts that no firewall rule covers Podman', async (t) => {
  const detail = async () => (await h.request('GET', '/readyz')).body.detail;
  t.match(await eventually('it says why', async () => /Podman.*/.exec(await detail())?.[0]), /blocked_ranges to none/);
  h.settings.blocked_ranges = 'none';
  await h.restart();
});

await t.test('a run is pulled, launched, logged and reported', async (t) => {
  const run = await h.run({ script: 'pwd; echo wrong >&2; exit 3' });
  t.hasStrict(run, { outcome: 'failed', exit_code: 3, report: { state: 'sent', via: 'cli' } });
  t.same(run.log.split('\n').sort(), ['', '/workspace', 'wrong']);
  t.equal((await h.events(run.run_id)).filter(({ type }) => type === 'image_pulled').length, 2);
});

await t.test('an agent in a standby outlives a crash of the server, and is then cancelled and reported', async (t) => {
  await eventually('a standby waits', async () => (await h.get('/metrics')).match(/^oz_runtime_standbys.* [1-9]/m));
  const id = await h.started();
  t.match(JSON.stringify(await h.events(id)), '"standby":true');
  await h.restart();
  await h.cancel(id);
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', report: { state: 'sent', via: 'cli' } });
  t.same([h.warp.received('started', id).length, h.reports(id)], [1, [{}]]);
  await eventually('its sandbox is removed', async () => (await h.show(id)).sandbox === null);
});

await t.test('checks after the exit see what the agent left', (t) => assertChecksAfterExit(t, h, { fresh: false }));

await t.test('Claude Code starts as root', async (t) => {
  t.hasStrict(await h.run({ harness: 'claude', script: 'id -u' }), { outcome: 'completed', log: '0\n' });
});

await t.test("an image that is not there fails its run with the registry's words", async (t) => {
  const run = await h.finished(await h.dispatch({ image: `${process.env.REGISTRY}/missing:1` }));
  t.match(run.failure, { reason: 'image_pull', message: /manifest unknown/ });
});
