import '../../../support/own-engine.js';
import { writeFileSync } from 'node:fs';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { PREFIX, realisticImages } from '../../../support/images.js';
import { prebuildCases, prebuildContractCases } from '../../../support/prebuild-cases.js';
import { INSTALL, PrebuildRig } from '../../../support/prebuild-rig.js';
import { beside } from '../../../support/run-cli.js';

const { user, root } = await realisticImages();
const image = `${PREFIX}/moving`;
await docker('tag', user, image);
const rig = await PrebuildRig.start(t, { folder: process.env.RIG, host: process.env.HOST_IP, image });
const h = await Harness.start(t, { ...rig.settings, proxy_image: user, standbys: 1, sweep_interval: '1s' });
rig.h = h;
const builtImages = async () =>
  (await docker('images', '--quiet', `oz-${h.server.instance}-prebuild`)).split('\n').filter(Boolean);

await prebuildCases(t, rig, { inContainer: true });
await prebuildContractCases(t, rig);

await t.test('a build outlasts a crash, and serves on while the next one fails', async (t) => {
  const { built_at } = await rig.change({ setup: [INSTALL, 'touch "$HOME/tool"'] });
  const { printed } = await rig.run('cat deps/id; ls "$HOME/tool"');
  t.match(printed, /^[\da-f-]{36}\n\/home\/dev\/tool\n$/);
  await h.restart('SIGKILL');
  t.hasStrict(await rig.show(), { state: 'ready', built_at, standbys: null });

  writeFileSync(rig.tokenFile, 'an-expired-token');
  t.match(await rig.rebuild(), { state: 'failed', built_at, error: /^Cannot clone .*Authentication failed/ });
  t.hasStrict(await rig.run('cat deps/id; ls "$HOME/tool"'), { prebuild: 'web', printed });
  writeFileSync(rig.tokenFile, rig.forge.token);
});

await t.test('a new build takes over the standbys, and the old image is removed', async (t) => {
  const before = await rig.run('cat deps/id');
  const [old] = await builtImages();
  await rig.rebuild();
  await eventually('only the new image is left', async () => !(await builtImages()).includes(old));
  await eventually('a standby waits', async () => (await h.get('/metrics')).match(/^oz_runtime_standbys.* [1-9]/m));
  const after = await rig.run('cat deps/id');
  t.not(after.printed, before.printed);
  t.equal(after.prebuild, 'web');
  t.match((await h.events(after.run_id)).find(({ type }) => type === 'sandbox_assigned').detail, { standby: true });
});

await t.test('a run on a base image that has moved is plain, and the prebuild follows', async (t) => {
  const entrypoint = `ENTRYPOINT ["/bin/sh", "-c", "export WRAPPED=yes; exec \\"$@\\"", "sh"]`;
  await docker('commit', '--change', entrypoint, await docker('create', root, 'true'), image);
  t.match(await rig.run('id -u'), { prebuild: null, printed: /^0\n$/, skipped: /has changed since it was built/ });
  t.hasStrict(await rig.runWhenReady('id -u; echo $WRAPPED'), { prebuild: 'web', printed: '0\nyes\n' });
});

await t.test('an ENTRYPOINT that changes to another user leaves the repository to that user', async (t) => {
  const asUser = `fs.chownSync('.', 1000, 1000); process.setgid(1000); process.setuid(1000); process.env.HOME = '/home/dev';
    process.exit(child_process.spawnSync(process.argv[1], process.argv.slice(2), { stdio: 'inherit' }).status)`;
  const entrypoint = `ENTRYPOINT ${JSON.stringify(['node', '-e', asUser, '--'])}`;
  const base = await docker('inspect', '--format', '{{.Id}}', image);
  await docker('commit', '--change', entrypoint, await docker('create', root, 'true'), image);
  await rig.rebuild();
  await rig.forge.commit('web', { 'new/file': '' });
  t.hasStrict(await rig.runWhenReady('id -u; ls new; find . ! -user 1000'), {
    prebuild: 'web',
    printed: '1000\nfile\n',
  });
  await docker('tag', base, image);
  await rig.rebuild();
});

await t.test('an image that someone has removed is built again', async (t) => {
  const { built_at } = await rig.ready();
  await h.stop();
  await docker('rmi', '--force', ...(await builtImages()));
  await h.boot();
  t.equal((await rig.run('true')).outcome, 'completed');
  await eventually('it has been built again', async () => (await rig.show()).built_at > built_at);
  t.equal((await rig.runWhenReady('true')).prebuild, 'web');
});

await t.test('the command line lists, shows and rebuilds, and doctor tries a build', async (t) => {
  const { cli } = beside(h);
  await h.run({ environment: 'Busy1', image });
  t.match(
    (await cli(['prebuilds'])).stdout,
    /^web +ready +.* ago +[\d.]+ ?\w+ +\d+ of \d+ [^]*environment_id: Busy1\n/m,
  );
  t.match(await cli(['prebuilds', 'web', '--rebuild', '--wait']), { status: 0, stdout: /State +ready[^]*==> Built/ });
  t.match(await cli(['prebuilds', 'nope']), { stderr: /no prebuild of that name/ });
  const checkOf = async (...flags) =>
    JSON.parse((await cli(['doctor', '--json', ...flags])).stdout).checks.find(({ name }) => name === 'prebuild web');
  t.match(await checkOf(), { result: 'ok', detail: /A run sets up in/ });
  t.equal(await checkOf('--no-prebuilds'), undefined);

  writeFileSync(rig.tokenFile, 'an-expired-token');
  t.match(await checkOf(), { result: 'fail', detail: /Cannot clone/ });
  t.equal((await cli(['prebuilds', 'web', '--rebuild', '--wait'])).status, 1);
  writeFileSync(rig.tokenFile, rig.forge.token);
});

await t.test('a build that hangs delays no run, and a crash leaves nothing of it', async (t) => {
  await h.stop();
  rig.prebuild.setup = ['[ -n "${TASK_ID:-}" ] || sleep 999'];
  await h.boot();
  await eventually('it is setting up', async () => (await rig.show()).log.includes('sleep 999'));
  const [builder] = await h.objects('container', '-agent-');
  t.equal(await docker('inspect', '--format', '{{.HostConfig.OomScoreAdj}}', builder), '1000');
  t.match(await rig.run('true'), { outcome: 'completed', skipped: /not been built yet/ });

  await h.stop('SIGKILL');
  h.settings.prebuilds = [];
  await h.boot();
  await eventually('its sandbox has gone', async () => !(await h.objects('container')).includes(builder));
  await eventually('no image is left', async () => (await builtImages()).length === 0);
});
