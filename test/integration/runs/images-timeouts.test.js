import t from 'tap';
import { faults } from '../../support/engine-proxy.js';
import { eventually } from '../../support/eventually.js';
import { fakeDocker, jsonLines } from '../../support/fake-docker.js';
import { imageStore } from '../../support/image-store.js';

const [PULL, INSPECT] = [/^POST \/images\/create/, /^GET \/images\//];
const STALL_MS = 5000;
const present = faults.reply(200, { Id: 'sha256:1', Os: 'linux', Architecture: 'amd64' });
const downloading = (current) => ({ id: 'a', status: 'Downloading', progressDetail: { current, total: 1e6 } });

/** Each pull gets `message(tick)` every 20 ms, and ends well after `lasts`. */
async function start(t, message, { lasts, ...settings } = {}) {
  const { proxy, engine } = await fakeDocker(t, { env: { DOCKER_CONFIG: t.testdir() } });
  const pulls = { open: 0 };
  proxy.on(PULL, ({ response }) => {
    const [began, next] = [Date.now(), { tick: 0 }];
    const timer = setInterval(() => {
      if (Date.now() - began > lasts) return proxy.on(INSPECT, present) && response.end();
      const line = message(next.tick++);
      if (line) response.write(jsonLines(line));
    }, 20);
    pulls.open++;
    response.on('close', () => (clearInterval(timer), pulls.open--));
  });
  return { proxy, pulls, images: imageStore(t, engine, { pull_stall_timeout: STALL_MS, ...settings }) };
}
t.jobs = 8;

t.test('a slow but steady pull is left to finish, and shows its progress', async (t) => {
  const { images } = await start(t, downloading, { lasts: STALL_MS * 1.5 });
  const resolving = images.resolve('a', 0);
  t.has(await eventually('there is progress', () => images.progress('a:latest')), { total: 1e6 });
  t.has(await resolving, { pulled: true });
  t.equal(images.progress('a'), undefined);
});

t.test('so is one that unpacks in silence after its last layer', async (t) => {
  const { images } = await start(t, (tick) => [downloading(1), { id: 'a', status: 'Download complete' }][tick], {
    lasts: STALL_MS * 1.5,
  });
  t.has(await images.resolve('a', 0), { pulled: true });
});

for (const [how, message] of Object.entries({
  'says nothing': () => undefined,
  'falls silent': (tick) => tick === 0 && downloading(1),
  'repeats itself': () => downloading(1),
})) {
  t.test(`a pull that ${how} is stopped, fails all who wait for it, and is not remembered`, async (t) => {
    const { proxy, pulls, images } = await start(t, message);
    const stalled = { reason: 'image_pull', message: /stalled/, hint: /pull_stall_timeout/ };
    await Promise.all([1, 2, 3].map(() => t.rejects(images.resolve('a', 0), stalled)));
    t.equal(proxy.count(PULL), 1);
    await eventually('the engine is told to stop', () => pulls.open === 0);
    proxy.on(PULL, (call) => proxy.on(INSPECT, present) && call.reply(200));
    t.has(await images.resolve('a', 0), { pulled: true });
  });
}

t.test('a pull that never ends meets pull_timeout', async (t) => {
  const { images } = await start(t, downloading, { pull_timeout: 300, pull_stall_timeout: 60_000 });
  await t.rejects(images.resolve('a', 0), { message: /took too long/, hint: /raise pull_timeout/ });
});

t.test('an older copy covers a stall, but not a full disk; a pull with no image is no success', async (t) => {
  const { proxy, images } = await start(t, () => undefined, { pull_stall_timeout: 60_000, pull_timeout: 1000 });
  proxy.on(PULL, faults.reply(200), { times: 1 });
  await t.rejects(images.resolve('a', 0), /ended without an image/);
  proxy.on(INSPECT, present);
  proxy.on(PULL, faults.reply(200, jsonLines({ status: 'Pulling' }, { error: 'no space left on device' })), {
    times: 1,
  });
  await t.rejects(images.resolve('a', 0), /no space left on device/);
  t.match(await images.resolve('a', 0), { pulled: false, unchecked: /took too long/ });
});
