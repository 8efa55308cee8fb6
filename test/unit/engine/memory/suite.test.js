import { rejects } from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { EngineUnavailable } from '#src/engine/errors.js';
import { parseReference } from '#src/image-names/reference.js';
import { Driver, newInstance, WAIT } from '../../../support/engine-driver.js';
import { engineSuite } from '../../../support/engine-suite.js';
import { MemoryEngine } from '../../../support/memory-engine.js';

const image = 'ubuntu:22.04';
const engines = new Map();

function makeEngine(instance) {
  if (!engines.has(instance)) engines.set(instance, new MemoryEngine({ images: [image] }));
  return engines.get(instance);
}

function startDriver(t) {
  const instance = newInstance();
  return Driver.start(t, makeEngine(instance), instance, image);
}

await t.test('the memory engine', (t) => engineSuite(t, { makeEngine, image, isolated: false }));

await t.test('the memory engine refuses what Docker refuses', async (t) => {
  const driver = await startDriver(t);
  const { sandboxes, images, workspaces } = driver.engine;
  const { name } = await driver.run('echo kept >file', { shape: { keepsWorkspace: true } });

  await t.rejects(sandboxes.create(name, driver.shape(), WAIT), { reason: 'container_create' }, 'a name in use');
  await t.rejects(driver.create({ image: { id: 'sha256:0' } }), { reason: 'container_create' }, 'a missing image');
  await t.rejects(images.pull(parseReference('absent:1')), { reason: 'image_pull' }, 'an image in no registry');
  await t.rejects(sandboxes.exec(name, ['true']), /not running/);
  await t.rejects(sandboxes.exec('absent', ['true']), /No such sandbox/);
  await t.rejects(sandboxes.attach('absent'), { reason: 'container_start' });
  t.equal(await images.forget(driver.image.id, undefined), false, 'an image in use stays');
  await workspaces.remove(name);
  t.strictSame(await workspaces.list(), [name], 'a workspace in use stays');

  await sandboxes.remove(name);
  const reader = await driver.run('cat file', { shape: { workspaceOf: name } });
  t.equal(reader.stdout, 'kept\n');
  await sandboxes.remove(reader.name);
  await workspaces.remove(name);
  t.strictSame(await workspaces.list(), []);
});

await t.test('an outage of the memory engine breaks every connection, and stops no agent', async (t) => {
  const driver = await startDriver(t);
  const { engine } = driver;
  const name = await driver.launch('exec sleep 600');
  const watching = engine.sandboxes.watch(() => undefined, new AbortController().signal);
  const following = driver.batches(name, { follow: true });
  const channel = await engine.sandboxes.exec(name, ['cat']);

  engine.goDown();
  await Promise.all([watching, text(channel.output), rejects(following, EngineUnavailable)]);
  await rejects(engine.sandboxes.status(name), EngineUnavailable);
  engine.comeUp();
  t.has(await engine.sandboxes.status(name), { state: 'running' });
});
