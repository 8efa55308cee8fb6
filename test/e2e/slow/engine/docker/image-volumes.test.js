import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import t from 'tap';
import { objectsOf } from '#src/demo/clean-up.js';
import { docker } from '#src/demo/images.js';
import { dockerDriver } from '../../../../support/docker-engine.js';
import { newInstance } from '../../../../support/engine-driver.js';
import { EngineProxy, faults } from '../../../../support/engine-proxy.js';
import { image } from '../../../../support/images.js';

const PATHS = ['/data', '/data/', '/absent', '/certs/', '/tools', '/private', '/workspace'];
const [task, tools] = await Promise.all([
  image('task', {
    files: { 'data/': { type: 'directory', uid: 1234, gid: 4321, mode: 0o750 }, 'data/seed': 'seed\n' },
    changes: [`VOLUME ${JSON.stringify(PATHS)}`, 'USER agent'],
  }),
  image('tools', { busybox: false, files: { 'cache/tool': 'tool\n' }, changes: ['VOLUME /cache'] }),
]);

async function start(t) {
  const certs = join(process.env.RIG, `certs-${newInstance()}`);
  mkdirSync(certs);
  writeFileSync(join(certs, 'ca.pem'), 'our CA\n');
  const proxy = await EngineProxy.start(t);
  const driver = await dockerDriver(t, { image: task, env: proxy.env, settings: { volumes: [`${certs}:/certs:ro`] } });
  const sidecar = await driver.engine.images.find(tools);
  const sidecars = [
    { image: sidecar, path: '/tools', writable: false },
    { image: sidecar, path: '/private', writable: true },
  ];
  return { proxy, driver, sidecars };
}

t.test("an image's volume has the image's files and owner, and gives way to every other mount", async (t) => {
  const { driver, sidecars } = await start(t);
  const script = `cat /data/seed /certs/ca.pem /tools/cache/tool /private/cache/tool; stat -c '%u:%g %a' /data
    ls /data; touch /data/new /workspace/kept && grep -c ' /absent ' /proc/mounts`;
  const expected = { stdout: 'seed\nour CA\ntool\ntool\n1234:4321 750\nseed\n1\n', stderr: '' };
  t.has(await driver.run(script, { shape: { sidecars } }), expected);
  const kept = await driver.run(script, { shape: { sidecars, keepsWorkspace: true } });
  t.has(kept, expected);
  t.has(await driver.run('ls /workspace', { shape: { workspaceOf: kept.name } }), { stdout: 'kept\n' });
});

t.test("an image's volumes are swept if their container went without them", async (t) => {
  const { proxy, driver, sidecars } = await start(t);
  // The scratch containers stay too, so that the test can see their volumes.
  const noRemoval = proxy.on(/^DELETE \/containers/, faults.drop);
  await driver.create({ sidecars });
  await driver.create({ role: 'reporter' });
  noRemoval.remove();
  const containers = await objectsOf(driver.instance, 'container');
  t.match(containers.join(), '-scratch-');
  const format = '{{range .Mounts}}{{.Name}} {{end}}';
  const mounted = new Set((await docker('inspect', '-f', format, ...containers)).match(/\S+/g));
  for (const name of await objectsOf(driver.instance, 'volume')) if (name.includes('-sidecar-')) mounted.delete(name);
  const left = async () => (await docker('volume', 'ls', '-q')).split('\n').filter((name) => mounted.has(name));

  // An engine that stops in the middle of a removal has removed the container, and not yet its volumes.
  await docker('rm', '--force', ...containers);
  t.ok((await left()).length > PATHS.length);
  await driver.engine.sweep();
  t.same(await left(), []);
});

t.test('private volumes go with their container, without a sweep', async (t) => {
  const { driver, sidecars } = await start(t);
  await driver.engine.sandboxes.remove(await driver.create({ sidecars }));
  t.match(await docker('volume', 'ls', '-q', '--filter', `name=${driver.instance}`), /^oz-\w+-sidecar-[\w-]+$/);
});

t.test('a volume that a stopping engine made without its labels is swept, and no one else loses theirs', async (t) => {
  const { proxy, driver } = await start(t);
  const made = [];
  // Docker 20.10 makes a volume's folder and then fails so, if it is shutting down.
  proxy.on(/^POST \/containers\/create\?name=\S+-agent-/, async ({ request, reply }) => {
    const [{ Source }] = (await json(request)).HostConfig.Mounts;
    made.push(await docker('volume', 'create', ...(Source ? [Source] : [])));
    reply(500, { message: 'database not open' });
  });
  await t.rejects(driver.create(), { message: /database not open/ });
  const theirs = await docker('volume', 'create', `oz-${newInstance()}-agent-0-private-0`);
  await driver.engine.sweep();
  const all = (await docker('volume', 'ls', '-q')).split('\n');
  t.same([made.length, all.includes(made[0]), all.includes(theirs)], [1, false, true]);
  await docker('volume', 'rm', theirs);
});
