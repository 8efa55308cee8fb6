import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
// The first check would load this within its time limit, which a busy machine can miss.
import 'undici';
import { docker } from '#src/demo/images.js';
import { dockerDriver, dockerEngine } from '../../../../support/docker-engine.js';
import { newInstance } from '../../../../support/engine-driver.js';
import { EngineProxy } from '../../../../support/engine-proxy.js';
import { imageStore, justAccepted } from '../../../../support/image-store.js';
import { image } from '../../../../support/images.js';
import { LOGIN, privateRegistry, publish, registryFront } from '../../../../support/registries.js';

const PULL = /^POST \/images\/create/;
const config = t.testdir();
const proxy = await EngineProxy.start(t);
const env = { ...proxy.env, DOCKER_CONFIG: config };
const { engine } = await dockerDriver(t, { env });
await engine.network.ensure();
const skip = process.getuid() !== 0 && !engine.network.isVisible() && "The engine's loopback is not this process's.";

const build = (name) => image(name, { busybox: false, files: { id: randomUUID() } });

/** Resolves a name as a dispatch does, waits for any trial that follows, and adds the number of the engine's pulls. */
function checker(t, { images }) {
  let trial;
  const watched = {
    find: (name) => images.find(name),
    pull: (...args) => images.pull(...args),
    confirm: (reference) => images.confirm(reference),
    prepareConfirm: (reference) => (trial = images.prepareConfirm(reference)),
  };
  const store = imageStore(t, { images: watched });
  return async (name) => {
    const before = proxy.count(PULL);
    const { image, unchecked } = await store.resolve(name, await justAccepted());
    await trial;
    return { id: image.id, pulls: proxy.count(PULL) - before, ...(unchecked && { unchecked }) };
  };
}

/** A new image in the registry, named through a front of its own. */
async function published(t) {
  const [front, short] = [await registryFront(t), randomUUID()];
  const direct = await build(short);
  const { id } = await publish(direct);
  const move = async () => (await publish(await build(short))).id;
  return { front, id, move, name: direct.replace(process.env.REGISTRY, front.host) };
}

await t.test('a tag that has not moved costs one HEAD, and one that has is pulled', { skip }, async (t) => {
  const [check, { front, name, id, move }] = [checker(t, engine), await published(t)];
  t.same(await check(name), { id, pulls: 1 });
  front.fromRuntime.length = 0;
  t.same(await check(name), { id, pulls: 0 });
  t.match(front.fromRuntime.join(), /^HEAD [^,]+\/manifests\/latest$/);

  const moved = await move();
  t.same(await check(name), { id: moved, pulls: 1 });
  t.same(await check(name), { id: moved, pulls: 0 });
});

await t.test('a name that was given to another image on the engine, or removed, is pulled', { skip }, async (t) => {
  const [check, { name, id }] = [checker(t, engine), await published(t)];
  await check(name);
  await docker('tag', await build('built-here'), name);
  t.same(await check(name), { id, pulls: 1 });
  await docker('rmi', name);
  t.same(await check(name), { id, pulls: 1 });
  t.same(await check(name), { id, pulls: 0 });
});

for (const [fault, toRuntime] of Object.entries({
  'refuses the runtime': (response) => response.writeHead(403).end(),
  'names no digest': (response) => response.end(),
  'cuts the connection': (response) => response.destroy(),
  'says nothing': () => undefined,
})) {
  await t.test(
    `a registry that ${fault} is left to the engine, and is not asked at each dispatch`,
    { skip },
    async (t) => {
      const [check, { front, name, id, move }] = [checker(t, engine), await published(t)];
      t.same([await check(name), (await check(name)).pulls], [{ id, pulls: 1 }, 0]);
      front.toRuntime = toRuntime;
      const moved = await move();
      t.same(await check(name), { id: moved, pulls: 1 });
      front.fromRuntime.length = 0;
      t.same([await check(name), front.fromRuntime], [{ id: moved, pulls: 1 }, []]);
    },
  );
}

await t.test('a refusal still fails the run, and an outage is still on record', { skip }, async (t) => {
  for (const status of [403, 503]) {
    const [check, { front, name, id }] = [checker(t, engine), await published(t)];
    await check(name);
    front.status = status;
    if (status === 403) await t.rejects(check(name), { reason: 'image_pull' });
    else t.match(await check(name), { id, unchecked: /503/ });
  }
});

await t.test("a loopback registry is not asked where the engine's bridge cannot be seen", { skip }, async (t) => {
  const [check, { front, name, id }] = [checker(t, dockerEngine(newInstance(), { env })), await published(t)];
  await check(name);
  t.same([await check(name), front.fromRuntime], [{ id, pulls: 1 }, []]);
});

await t.test("a private registry is asked with Docker's login", { skip }, async (t) => {
  const [check, registry] = [checker(t, engine), await privateRegistry(t)];
  const auth = Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64');
  writeFileSync(join(config, 'config.json'), JSON.stringify({ auths: { [registry]: { auth } } }));
  const name = `${registry}/private`;
  await docker('tag', await build('private'), name);
  const { id } = await publish(name, '--config', config);
  await check(name);
  t.same(await check(name), { id, pulls: 0 });
});
