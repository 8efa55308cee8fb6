import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import tar from 'tar-stream';
import { objectsOf } from '#src/demo/clean-up.js';
import { docker } from '#src/demo/images.js';
import { dockerDriver } from '../../support/docker-engine.js';
import { EngineProxy } from '../../support/engine-proxy.js';
import { imageStore, justAccepted } from '../../support/image-store.js';
import { image, PREFIX } from '../../support/images.js';
import { publish, registryFront } from '../../support/registries.js';

const PULL = /^POST \/images\/create/;
const proxy = await EngineProxy.start(t);
const driver = await dockerDriver(t, { image: await image('task'), env: proxy.env });
const { engine } = driver;
const unique = (text = randomUUID()) => ({ busybox: false, files: { version: text, id: randomUUID() } });
const published = async (name, text) => ({
  name: `${PREFIX}/${name}`,
  ...(await publish(await image(name, unique(text)))),
});
const pulls = async (work) => {
  const before = proxy.count(PULL);
  await work();
  return proxy.count(PULL) - before;
};

/** Loads an image that says it is for a mainframe. */
async function foreign(name) {
  const layer = Buffer.alloc(1024);
  const rootfs = { type: 'layers', diff_ids: [`sha256:${createHash('sha256').update(layer).digest('hex')}`] };
  const config = { os: 'linux', architecture: 's390x', config: { Labels: { name } }, rootfs };
  const pack = tar.pack();
  pack.entry({ name: 'layer.tar' }, layer);
  pack.entry({ name: 'config.json' }, JSON.stringify(config));
  pack.entry(
    { name: 'manifest.json' },
    JSON.stringify([{ Config: 'config.json', RepoTags: [`${name}:latest`], Layers: ['layer.tar'] }]),
  );
  pack.finalize();
  execFileSync('docker', ['load'], { input: await buffer(pack) });
  return name;
}

await t.test('always: a moved tag is followed at once, and its sidecar has the new files', async (t) => {
  const images = imageStore(t, engine);
  const version = async ({ image }) =>
    (await driver.run('cat /tools/version', { shape: { sidecars: [{ image, path: '/tools', writable: false }] } }))
      .stdout;
  const old = await published('moving', 'one');
  const first = await images.resolve(old.name, await justAccepted());
  t.has(first, { pulled: true, image: { id: old.id } });

  await publish(await image('moving', unique('two')));
  await docker('pull', `${old.name}@${old.digest}`);
  await docker('tag', old.id, old.name);
  const second = await images.resolve(old.name, await justAccepted());
  t.same([second.pulled, await version(first), await version(second)], [true, 'one', 'two']);
  t.has(await images.resolve(old.name, await justAccepted()), { pulled: false, image: second.image });
});

await t.test('always: dispatches share a check, but never one that began before them', async (t) => {
  // Without `confirm`, each check is a pull, which the proxy can count.
  const { find, pull } = engine.images;
  const images = imageStore(t, { images: { find: find.bind(engine.images), pull: pull.bind(engine.images) } });
  const { name, digest } = await published('shared');
  const burst = (since) =>
    Promise.all(Array.from({ length: 50 }, (_, index) => images.resolve(index % 2 ? name : `${name}:latest`, since)));
  const since = await justAccepted();
  t.equal(await pulls(() => burst(since)), 1);
  t.equal(await pulls(() => burst(since)), 0, 'those that waited in the queue use it too');
  t.equal(await pulls(async () => Promise.all([burst(await justAccepted()), burst(await justAccepted())])), 2);
  t.equal(
    await pulls(async () => images.resolve(`${name}:gone@${digest}`, await justAccepted())),
    0,
    'a cached digest',
  );
});

await t.test('if-not-present pulls once, and never does not pull', async (t) => {
  const [lazy, never] = ['if-not-present', 'never'].map((pull_policy) => imageStore(t, engine, { pull_policy }));
  const { name, id } = await published('lazy');
  const absent = { reason: 'image_pull', message: /is not on the engine/, hint: /pull_policy/ };
  t.equal(await pulls(() => t.rejects(never.resolve(name, Date.now()), absent)), 0);
  t.equal(await pulls(() => Promise.all([1, 2, 3].map(() => lazy.resolve(name, Date.now())))), 1);
  for (const images of [lazy, never]) {
    t.equal(await pulls(async () => t.has(await images.resolve(name, Date.now()), { image: { id } })), 0);
  }
  await docker('rmi', name);
  t.has(await lazy.resolve(name, 0), { pulled: true }, 'an image that someone removed comes again');
});

await t.test('a cached image covers a rate limit or an outage, on record, but never a refusal', async (t) => {
  const [images, front] = [imageStore(t, engine), await registryFront(t)];
  const { name: direct, id } = await published('flaky');
  const name = direct.replace(process.env.REGISTRY, front.host);
  const resolve = async (image = name) => images.resolve(image, await justAccepted());
  t.equal((await resolve()).unchecked, undefined);

  front.status = 429;
  t.match(await resolve(), { image: { id }, pulled: false, unchecked: /toomanyrequests|429|not today/ });
  await t.rejects(resolve(`${name}:uncached`), { reason: 'image_pull', hint: /mirror/ });
  front.status = 503;
  t.match(await resolve(), { image: { id }, unchecked: /503/ });
  front.status = 403;
  await t.rejects(resolve(), { reason: 'image_pull', message: /not today|403|denied/ });
  front.status = undefined;
  t.equal((await resolve()).unchecked, undefined);
  await t.rejects(resolve(`${name}:uncached`), { reason: 'image_pull', message: /not found/ });
  front.close();
  t.match(await resolve(), { image: { id }, unchecked: /connection refused/ });
});

await t.test('an image for another architecture is refused with both named, and replaced if it can be', async (t) => {
  const named = {
    reason: 'image_pull',
    message: new RegExp(`(?=.*s390x)(?=.*${driver.facts.platform})|no matching manifest`),
  };
  const name = await foreign(`${PREFIX}/foreign`);
  await t.rejects(imageStore(t, engine, { pull_policy: 'never' }).resolve(name), named);
  await publish(name);
  await t.rejects(imageStore(t, engine).resolve(name, 0), named);

  const native = await published('native');
  await foreign(native.name);
  const resolved = await imageStore(t, engine, { pull_policy: 'if-not-present' }).resolve(native.name, 0);
  t.has(resolved, { image: { id: native.id } });
});

await t.test('the sweep removes what was pulled or unpacked here and is unused, and nothing else', async (t) => {
  const own = await dockerDriver(t);
  const images = imageStore(t, own.engine, { pull_policy: 'if-not-present' });
  const [unused, busy, tagged] = await Promise.all(['unused', 'busy', 'tagged'].map((name) => published(name)));
  const local = await image('local', unique());
  await docker('pull', unused.name);
  await docker('tag', unused.name, `${unused.name}:also`);
  await publish(`${unused.name}:also`);
  await docker('rmi', unused.name);

  const names = [unused.name, `${unused.name}:also`, busy.name, tagged.name, local];
  for (const name of names) await images.resolve(name, 0);
  await own.engine.images.prepareSidecar(await own.engine.images.find(local));
  await docker('tag', tagged.name, `${tagged.name}:mine`);
  const user = await docker('create', busy.name, 'nothing');
  const present = async () =>
    (await Promise.all([unused.id, busy.id, tagged.id, local].map((id) => engine.images.find(id)))).map(Boolean);
  await images.sweep();
  t.same(await present(), [true, true, true, true], 'not before image_retention');

  images.age();
  await images.sweep();
  t.same([await present(), await objectsOf(own.instance, 'volume')], [[false, true, true, true], []]);
  await docker('rm', user);
  await images.sweep();
  t.same(await present(), [false, false, true, true]);
});
