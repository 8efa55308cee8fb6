import t from 'tap';
import { objectsOf } from '#src/demo/clean-up.js';
import { docker } from '#src/demo/images.js';
import { EngineUnavailable } from '#src/engine/errors.js';
import { dockerDriver, dockerEngine } from '../../../../support/docker-engine.js';
import { EngineProxy, faults } from '../../../../support/engine-proxy.js';
import { image, PREFIX } from '../../../../support/images.js';

const LARGE = `${PREFIX}/large`;
const EXPORT = /\/export$/;
const task = await image('task');
const make = `cd /tmp; head -c 60000000 /dev/urandom >big; echo text >file; chown 77:78 file; chmod 4750 file; ln file hard
  mkfifo pipe; ln -s /etc/passwd absolute; ln -s ../tmp/hard within; touch -d 2020-02-02 file`;
const source = `source-${PREFIX.split('/')[1]}`;
await docker('run', '--network', 'none', '--name', source, task, 'sh', '-c', make);
await docker('commit', '--change', 'VOLUME /tmp', source, LARGE);
await docker('rm', source);

/** Every entry, with all that a copy must keep. */
const listing = (path) =>
  `cd ${path}; find . -mindepth 1 | sort | xargs stat -c '%N %F %u:%g %a'; stat -c '%h %Y' tmp/file; wc -c tmp/big`;

async function start(t) {
  const proxy = await EngineProxy.start(t);
  const driver = await dockerDriver(t, { image: task, env: proxy.env });
  const sidecar = { image: await driver.engine.images.find(LARGE), path: '/tools', writable: false };
  const list = async (changes) => {
    const { stdout } = await driver.run(listing('/tools'), { shape: { sidecars: [{ ...sidecar, ...changes }] } });
    return stdout;
  };
  const images = () => docker('images', '-aq', '-f', `label=oz-runtime.instance=${driver.instance}`);
  return { proxy, driver, sidecar, list, images };
}

let copied;

await t.test('the engine copies a large sidecar itself, shared or private, and nothing is left over', async (t) => {
  const { proxy, driver, list, images } = await start(t);
  copied = await list();
  t.match(copied, './tmp/file regular file 77:78 4750\n');
  t.match(copied, /^2 15806\d+\n60000000 tmp\/big\n$/m);
  t.equal(await list({ writable: true }), copied);
  t.equal(proxy.count(EXPORT), 0);
  t.equal(await images(), '');
  t.notMatch((await objectsOf(driver.instance, 'container')).join(), 'scratch');
});

await t.test('an engine that refuses the copy gets a stream of the same files', async (t) => {
  const { proxy, list } = await start(t);
  proxy.on(/^POST \/commit/, ({ response }) => response.writeHead(403).end('{"message":"denied"}'));
  t.equal(await list(), copied);
  t.equal(proxy.count(EXPORT), 1);
});

await t.test('an engine that copies nothing, and does not say so, is found out', async (t) => {
  const { proxy, sidecar, list } = await start(t);
  // With no link in the image, there is nothing at the mount's path to copy.
  proxy.on(/^POST \/commit/, ({ response }) => response.writeHead(201).end(JSON.stringify({ Id: sidecar.image.id })));
  proxy.on(/^DELETE \/images/, ({ response }) => response.end('[]'));
  t.equal(await list(), copied);
  t.equal(proxy.count(EXPORT), 1);
});

await t.test('the throwaway image of a runtime that was killed is swept, and the sidecar stays', async (t) => {
  const { proxy, driver, sidecar, images } = await start(t);
  const killed = proxy.on(/^(DELETE|HEAD)/, faults.drop);
  t.type(await driver.engine.images.prepareSidecar(sidecar.image).catch((error) => error), EngineUnavailable);
  killed.remove();
  t.not(await images(), '');

  driver.engine = dockerEngine(driver.instance);
  await driver.engine.connect();
  await driver.engine.sweep();
  const left = [
    await images(),
    await objectsOf(driver.instance, 'container'),
    await objectsOf(driver.instance, 'volume'),
  ];
  t.same(left, ['', [], []]);
  t.ok(await driver.engine.images.find(LARGE));
});
