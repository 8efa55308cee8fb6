import { statfsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { eventually } from '../../support/eventually.js';
import { InProcessServer } from '../../support/in-process-server.js';
import { refusal } from '../../support/memory-engine.js';
import { prebuildCases } from '../../support/prebuild-cases.js';
import { INSTALL, PrebuildRig } from '../../support/prebuild-rig.js';

// The memory engine makes no images, so each standby is prepared.
const rig = await PrebuildRig.start(t, { folder: t.testdir(), host: '127.0.0.1', image: 'task:1' });
const h = await InProcessServer.start({ ...rig.settings, sweep_interval: '200ms' });
rig.h = h;
t.teardown(() => h.close(t.passing()));
const agents = () => h.engine.all('agent').length;

await t.test('the first run of a shape is plain', async (t) => {
  t.match(await rig.runWhenReady('true'), { outcome: 'completed', prebuild: null, skipped: /no standby ready/ });
});

await prebuildCases(t, rig, { inContainer: false });

await t.test('a set-up that could not serve a run fails the build, and not the run', async (t) => {
  for (const [setup, error] of [
    ['mkdir once', /failed when it was run again.*File exists/],
    ['echo broken; exit 7', /A set-up command failed \(exit code 7\). The log ends: broken/],
    ['set -e; false; echo unreached', /A set-up command failed \(exit code 1\)/],
    ['git init -q other', /made the repository other/],
  ])
    t.match(await rig.change({ setup: [setup] }), { state: 'failed', error }, setup);
  t.hasStrict(await rig.run('true'), { outcome: 'completed', prebuild: null });
  t.match(await rig.change({ setup: ['sleep 999'], timeout: '1s' }), { error: /longer than its timeout of 1s/ });
  await eventually('no sandbox is left', () => agents() === 0);
});

await t.test("set-up has the user's profile, and a script that it sources gets no arguments", async (t) => {
  const home = t.testdir({
    '.profile': '. ~/.bashrc',
    '.bashrc': 'case $- in *i*) TOOL=found ;; esac',
    'a.sh': 'echo "[$*]"',
  });
  const environment = [...rig.prebuild.environment, { name: 'HOME', value: home }];
  const { log } = await rig.change({ setup: ['echo "It is $TOOL!"', '. ~/a.sh'], environment, timeout: '5m' });
  t.match(log, '==> Setting up\n$ echo "It is $TOOL!"\nIt is found!\n$ . ~/a.sh\n[]\n==> ');
  rig.prebuild.environment.pop();
});

await t.test('a rebuild that is asked for outlasts a restart', async (t) => {
  await rig.change({ setup: ['false'] });
  await h.request('PUT', '/v1/drain');
  await h.request('POST', '/v1/prebuilds/web');
  await h.stop();
  await h.boot();
  t.hasStrict(await rig.show(), { state: 'building' });
  await h.request('DELETE', '/v1/drain');
  t.hasStrict(await rig.settled(), { state: 'failed' });
});

await t.test('a run that differs from the prebuild is plain', async (t) => {
  await rig.change({ setup: [INSTALL], timeout: '5m' });
  t.match(await rig.run('true', { image: 'agent:1' }), { prebuild: null, skipped: /for the image task:1/ });
  const payload = h.payload(rig.options());
  payload.base_args.push('--repository-head-override-json', '{}');
  const { run_id, prebuild } = await h.finished(await h.send(payload));
  t.equal(prebuild, null);
  t.match(JSON.stringify(await h.events(run_id)), 'overrides its environment');
  t.notMatch(
    JSON.stringify(await h.events((await h.run()).run_id)),
    'prebuild',
    'one with no environment hears nothing',
  );
});

await t.test("a run's other variables do not reach git's update", async (t) => {
  const env = { GIT_CONFIG_PARAMETERS: "'protocol.allow=never'", http_proxy: '' };
  t.hasStrict(await rig.runWhenReady('true', { env }), { prebuild: 'web', outcome: 'completed' });
});

await t.test('a standby that has died, or that cannot be updated, costs a run nothing', async (t) => {
  await rig.ready();
  h.engine.intercept = ({ method, args: [name] }) => {
    if (method === 'sandboxes.exec' && name.includes('-agent-')) throw refusal('container_start', 'No exec.');
  };
  t.match(await rig.run('true'), { outcome: 'completed', prebuild: null, skipped: /No exec/ });
  h.engine.intercept = () => undefined;

  await rig.rebuild();
  await eventually('only the standby is left', () => agents() === 1);
  const [standby] = h.engine.all('agent');
  await h.engine.vanish(standby.name);
  await eventually('it has been replaced', async () => agents() === 1 && (await rig.show()).standbys === 1);
  t.equal((await rig.runWhenReady('true')).prebuild, 'web');
});

await t.test('standbys are replaced at each refresh, and serve only until max_age', async (t) => {
  const { built_at } = await rig.change({ refresh: '1s', max_age: '3s' });
  await eventually('it has been built again', async () => (await rig.show()).built_at > built_at);
  await h.request('PUT', '/v1/drain');
  await eventually('the last standby has expired', async () => agents() === 0);
  t.hasStrict(await rig.show(), { standbys: 0 });
  await h.request('DELETE', '/v1/drain');
});

await t.test('a standby gives its room to a run that the engine cannot schedule', async (t) => {
  await rig.change({ refresh: '1h', max_age: '2h' });
  const [standby] = h.engine.all('agent');
  const waiting = new Set();
  h.engine.capacity = { unschedulable: () => [...waiting] };
  h.engine.intercept = async ({ method, args: [, shape] }) => {
    if (method !== 'sandboxes.create' || shape.role !== 'agent') return;
    waiting.add(shape);
    await standby.stopped;
    waiting.delete(shape);
  };
  t.equal((await h.run()).outcome, 'completed');
  await sleep(600);
  t.hasStrict(await rig.show(), { standbys: 0, error: null }, 'and is not made again at once');
});

await t.test('no build starts on a disk that is nearly full', async (t) => {
  const { bavail, bsize } = statfsSync(h.folder);
  h.settings.min_free_space = String(Math.round(bavail * bsize * 0.6));
  t.match(await rig.change({}), { state: 'failed', error: /^The build needs .* free on the disk/ });
  t.equal((await rig.run('true')).outcome, 'completed');
});
