import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { objectsOf } from '#src/demo/clean-up.js';
import { docker } from '#src/demo/images.js';
import { dockerDriver, dockerEngine } from '../../../support/docker-engine.js';
import { newInstance } from '../../../support/engine-driver.js';
import { EngineProxy, faults } from '../../../support/engine-proxy.js';
import { image } from '../../../support/images.js';

const task = await image('task');
const start = (t, settings, env) => dockerDriver(t, { image: task, settings, env });
const MTU = 'cat /sys/class/net/eth0/mtu';
t.jobs = 3;

t.test('stock hardening leaves root its powers and sudo working, and strict takes both', async (t) => {
  const script = 'grep -E "CapEff|NoNewPrivs" /proc/self/status; touch x; chown 1234 x && echo changed';
  const [stock, strict] = await Promise.all([start(t), start(t, { hardening: 'strict' })]);
  t.match((await stock.run(script)).stdout, /CapEff:\t0*[1-9a-f]\w*\nNoNewPrivs:\t0\nchanged\n$/);
  t.match((await strict.run(script)).stdout, /CapEff:\t0+\nNoNewPrivs:\t1\n$/);
});

t.test("volumes are mounted as written, and the operator's own /workspace keeps its owner", async (t) => {
  const [certs, work] = ['certs', 'work'].map((name) => join(process.env.RIG, `${name}-${newInstance()}`));
  for (const folder of [certs, work]) mkdirSync(folder);
  writeFileSync(join(certs, 'ca.pem'), 'our CA\n');
  const driver = await start(t, {
    volumes: [`${certs}:/certs:ro,z`, `${work}:/workspace:z`],
    pids: 99,
    shm_size: 2 ** 21,
  });
  const user = await driver.engine.images.find(await image('user', { changes: ['USER agent'] }));
  const script = 'cat /certs/ca.pem; touch /certs/x 2>&1; df -k /dev/shm; cat $(find /sys/fs/cgroup -name pids.max)';
  t.match((await driver.run(script, { shape: { image: user } })).stdout, /^our CA\n.*Read-only[^]* 2048 .*\n99\n$/);
  t.equal(statSync(work).uid, process.getuid());
  await driver.run('cat /certs/ca.pem >/workspace/seen', { shape: { role: 'reporter' } });
  t.equal(readFileSync(join(work, 'seen'), 'utf8'), 'our CA\n', 'a reporter has them too');
});

t.test("the bridge has the default bridge's MTU, and takes a new one once it is empty", async (t) => {
  const proxy = await EngineProxy.start(t);
  proxy.on(/^GET \/networks\/bridge/, faults.reply(200, { Options: { 'com.docker.network.driver.mtu': '1450' } }));
  const driver = await start(t, {}, proxy.env);
  const busy = await driver.launch('exec sleep 1000');
  t.equal(await driver.exec(busy, MTU), '1450\n');

  driver.engine = dockerEngine(driver.instance, { settings: { mtu: 1400 } });
  await driver.engine.connect();
  t.equal((await driver.run(MTU)).stdout, '1450\n');
  t.match(driver.engine.warnings, [/keeps its old MTU/]);
  await driver.engine.sandboxes.remove(busy);
  t.equal((await driver.run(MTU)).stdout, '1400\n');
});

t.test("the operator's network is used as it is, never made and never removed", async (t) => {
  const network = `theirs-${newInstance()}`;
  const driver = await start(t, { network });
  t.match(driver.facts.warnings, [[`no network ${network}`]]);
  await t.rejects(driver.create(), { message: new RegExp(`${network} not found`), hint: /network/ });

  await docker('network', 'create', '--opt', 'com.docker.network.driver.mtu=1300', network);
  t.same((await driver.engine.connect()).warnings, []);
  t.equal((await driver.run(MTU)).stdout, '1300\n');
  t.same(await objectsOf(driver.instance, 'network'), []);
  await driver.engine.purge();
  t.equal(await docker('network', 'rm', network), network);
});

t.test('oci_runtime is passed on, and one that the engine lacks is named at once', async (t) => {
  const [known, unknown] = await Promise.all([
    start(t, { oci_runtime: 'io.containerd.runc.v2' }),
    start(t, { oci_runtime: 'nowhere' }),
  ]);
  const { name, exitCode } = await known.run('true');
  t.same([exitCode, await docker('inspect', '-f', '{{.HostConfig.Runtime}}', name)], [0, 'io.containerd.runc.v2']);
  t.match(unknown.facts.warnings, [[/no OCI runtime nowhere/]]);
  await t.rejects(unknown.create(), { reason: 'container_create', message: /nowhere/, hint: /oci_runtime/ });
});

t.test('disk_quota is enforced, refused or warned of, and never dropped in silence', async (t) => {
  const driver = await start(t, { disk_quota: 32 * 2 ** 20 });
  const run = await driver.run('dd if=/dev/zero of=big bs=1M count=64').catch((error) => error);
  if (run instanceof Error)
    t.match(run, { reason: 'container_create', message: /storage-opt|quota/i, hint: /disk_quota/ });
  else if (run.exitCode === 0) t.match(driver.facts.warnings.join(), 'disk_quota');
  else t.match(run.stderr, /No space|quota/);
});
