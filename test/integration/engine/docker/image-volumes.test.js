import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { objectsOf } from '#src/demo/clean-up.js';
import { docker } from '#src/demo/images.js';
import { dockerDriver } from '../../../support/docker-engine.js';
import { newInstance } from '../../../support/engine-driver.js';
import { EngineProxy, faults } from '../../../support/engine-proxy.js';
import { image } from '../../../support/images.js';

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
  const mounted = new Set((await docker('inspect', '-f', format, ...containers)).match(/\b[0-9a-f]{64}\b/g));
  const left = async () => (await docker('volume', 'ls', '-q')).split('\n').filter((name) => mounted.has(name));

  // An engine that stops in the middle of a removal has removed the container, and not yet its volumes.
  await docker('rm', '--force', ...containers);
  t.ok((await left()).length > PATHS.length);
  await driver.engine.sweep();
  t.same(await left(), []);
});
