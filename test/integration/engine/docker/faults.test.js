import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import t from 'tap';
import { objectsOf } from '#src/demo/clean-up.js';
import { docker } from '#src/demo/images.js';
import { EngineUnavailable } from '#src/engine/errors.js';
import { probe } from '#src/runs/sandboxes/probe.js';
import { dockerDriver, dockerEngine } from '../../../support/docker-engine.js';
import { printed, WAIT } from '../../../support/engine-driver.js';
import { EngineProxy, faults } from '../../../support/engine-proxy.js';
import { eventually } from '../../../support/eventually.js';
import { image, PREFIX } from '../../../support/images.js';

const [task, tools] = await Promise.all([
  image('task'),
  image('tools', { busybox: false, files: { first: 'first\n', middle: Buffer.alloc(2 ** 20), last: 'last\n' } }),
]);
const EXPORT = /\/export$/;
const failure = (promise) => promise.then(undefined, (error) => error);

async function start(t) {
  const proxy = await EngineProxy.start(t);
  const driver = await dockerDriver(t, { image: task, env: proxy.env });
  const sidecar = { image: await driver.engine.images.find(tools), path: '/tools', writable: false };
  const volumes = async () => (await docker('volume', 'ls', '-q', '-f', `name=${driver.instance}`)).match(/\S+/g) ?? [];
  return { proxy, driver, engine: driver.engine, sidecar, volumes };
}
t.jobs = 3;

t.test("a sandbox is not taken for removed because someone else's removal is under way", async (t) => {
  const { proxy, driver, engine } = await start(t);
  const name = await driver.create();
  proxy.on(/^DELETE \/containers/, faults.reply(409, { message: 'removal is already in progress' }), { times: 2 });
  await engine.sandboxes.remove(name);
  t.has(await engine.sandboxes.status(name), { state: 'gone' });
});

t.test('a create whose reply is lost leaves a sandbox that is listed, unlaunched and removable', async (t) => {
  const { proxy, driver, engine } = await start(t);
  proxy.on(/^POST \/containers\/create/, faults.loseReply, { times: 1 });
  const name = driver.newName();
  t.type(await failure(engine.sandboxes.create(name, driver.shape(), WAIT)), EngineUnavailable);
  t.same(await engine.sandboxes.list(), [{ name, role: 'agent', running: false }]);
  t.same(await probe(engine, name), { is: 'unlaunched' });
  await engine.sandboxes.remove(name);
  t.same(await engine.sandboxes.list(), []);
});

t.test('a silent sandbox that takes no exec is unresponsive, until SIGTERM shows that it never launched', async (t) => {
  const { proxy, driver, engine } = await start(t);
  const [silent, launched] = await Promise.all([driver.create(), driver.launch('exec sleep 1000')]);
  proxy.on(/^POST \/containers\/\S+\/exec/, faults.reply(500, { message: 'OCI runtime exec failed' }));
  t.has(await probe(engine, launched), { is: 'launched' });
  t.same(await probe(engine, silent), { is: 'unresponsive' });
  await engine.sandboxes.signal(silent, 'SIGTERM');
  t.same(await probe(engine, silent), { is: 'unlaunched' });
});

t.test('first runs at once share one unpacking and one network, and no secret reaches the records', async (t) => {
  const { proxy, driver, engine, sidecar } = await start(t);
  const options = { shape: { sidecars: [sidecar] }, env: { TOKEN: 'hunter2' } };
  const unpacked = Array.from({ length: 10 }, () => engine.images.prepareSidecar(sidecar.image));
  const runs = await Promise.all([1, 2, 3].map(() => driver.run('cat /tools/last', options)));
  await Promise.all(unpacked);
  t.same(new Set(runs.map(({ stdout }) => stdout)), new Set(['last\n']));
  t.same([proxy.count(EXPORT), proxy.count(/networks\/create/)], [1, 1]);
  t.notMatch(proxy.calls.join() + (await docker('inspect', runs[0].name)), 'hunter2');
});

t.test('a sidecar that was unpacked in part is never mounted, and is swept after a restart', async (t) => {
  const { proxy, driver, engine, sidecar, volumes } = await start(t);
  const halfway = async (call) => {
    const whole = Buffer.concat(await (await call.forward()).toArray());
    call.response.write(whole.subarray(0, whole.length / 2), call.drop);
  };
  proxy.on(EXPORT, halfway, { times: 1 });
  // A runtime that was killed would not have removed its scratch containers either.
  const noRemoval = proxy.on(/^DELETE/, faults.drop);
  t.type(await failure(engine.images.prepareSidecar(sidecar.image)), EngineUnavailable);
  noRemoval.remove();
  const [partial] = await volumes();

  driver.engine = dockerEngine(driver.instance);
  await driver.engine.connect();
  const run = await driver.run('cat /tools/first /tools/last', { shape: { sidecars: [sidecar] } });
  t.equal(run.stdout, 'first\nlast\n');
  await driver.engine.sweep();
  t.same(
    [partial, ...(await volumes())].map((name) => name === partial),
    [true, false],
  );
  t.same(await objectsOf(driver.instance, 'container'), [run.name]);
});

t.test('a sidecar keeps its links, modes and owners, even with a link that climbs above its root', async (t) => {
  const { driver, engine } = await start(t);
  const long = 'n'.repeat(120);
  const make = `cd /tmp; echo text >${long}; chown 77 ${long}; chmod 4750 ${long}; ln ${long} hard; mkfifo pipe
    ln -s /etc/passwd absolute; ln -s ../../../tmp/hard above; ln -s ../tmp/hard within`;
  await docker('commit', (await driver.run(make)).name, `${PREFIX}/links`);
  const sidecars = [{ image: await engine.images.find(`${PREFIX}/links`), path: '/opt/s', writable: false }];
  const show = `cd /opt/s/tmp; cat above; stat -c '%u %a %h' ${long}; readlink absolute; readlink within; cmp ../bin/sh /bin/sh && test -p pipe`;
  t.has(await driver.run(show, { shape: { sidecars } }), {
    stdout: 'text\n77 4750 2\n/etc/passwd\n../tmp/hard\n',
    exitCode: 0,
  });
});

t.test('what a prune took is made again, and what it left is swept', async (t) => {
  const { driver, engine, sidecar, volumes } = await start(t);
  const shape = { sidecars: [sidecar, { ...sidecar, path: '/private', writable: true }] };
  const { name } = await driver.run('true', { shape });
  await docker('rm', name);
  await docker('volume', 'rm', ...(await volumes()));
  await docker('network', 'rm', engine.network.name);

  const doomed = driver.newName();
  t.has(await failure(engine.sandboxes.create(doomed, driver.shape({ sidecars: [sidecar] }), WAIT)), {
    reason: 'sidecar_prep',
  });
  await engine.sandboxes.remove(doomed);
  const again = await driver.run('cat /tools/last /private/last', { shape });
  t.equal(again.stdout, 'last\nlast\n');
  const used = await docker('inspect', '-f', '{{range .Mounts}}{{.Name}} {{end}}', again.name);
  await engine.sweep();
  t.same(new Set([...(await volumes()), ...(await objectsOf(driver.instance, 'volume'))]), new Set(used.split(' ')));
});

t.test('a container that someone made from a committed sandbox is not taken for ours', async (t) => {
  const { driver, engine } = await start(t);
  const { name } = await driver.run('true');
  await docker('commit', name, `${PREFIX}/committed`);
  const theirs = await docker('create', `${PREFIX}/committed`);
  t.same(await engine.sandboxes.list(), [{ name, role: 'agent', running: false }]);
  await engine.purge();
  t.equal(await docker('rm', theirs), theirs);
});

t.test('a log whose stream is cut again and again loses and repeats nothing', async (t) => {
  const { proxy, driver, engine } = await start(t);
  const name = await driver.launch('for i in $(seq 300); do echo out $i; echo err $i >&2; usleep 2000; done');
  const cut = proxy.on(
    /\/logs/,
    async (call) => {
      const [chunk] = await once(await call.forward(), 'data');
      call.response.write(chunk.subarray(0, -3), call.drop);
    },
    { times: 20 },
  );
  const batches = [];
  const copy = async (follow) => {
    for await (const batch of engine.sandboxes.logs(name, { cursor: batches.at(-1)?.cursor, follow }))
      batches.push(batch);
  };
  for (let error; (error = await failure(copy(true)));) if (!(error instanceof EngineUnavailable)) throw error;
  await driver.stopped(name);
  await copy(false);
  const lines = (word) => Array.from({ length: 300 }, (_, index) => `${word} ${index + 1}\n`).join('');
  t.equal(cut.hits, 20);
  t.equal(String(printed(batches)), `oz-runtime launched tag\n${lines('out')}`);
  t.equal(String(printed(batches, 'stderr')), lines('err'));
});

t.test("the engine's own rotation of a log shows as a gap", async (t) => {
  const { driver, engine } = await start(t);
  const name = driver.newName();
  const log = [
    '--log-driver',
    'local',
    '--log-opt',
    'max-size=16k',
    '--log-opt',
    'max-file=2',
    '--log-opt',
    'compress=false',
  ];
  const script = 'echo first; until [ -e go ]; do sleep 0.05; done; seq 5000';
  t.teardown(() => engine.sandboxes.remove(name));
  await docker('run', '-d', '--network', 'none', '--name', name, ...log, task, 'sh', '-c', script);
  const { cursor } = await eventually('it prints', async () => (await driver.batches(name))[0]);
  await driver.exec(name, 'touch go');
  await driver.stopped(name);
  const after = await driver.batches(name, { cursor });
  t.same(
    after.map(({ gap }) => gap),
    after.map((_, index) => index === 0),
  );
  t.match(String(printed(after)), /^\d{4}\n[^]*\n5000\n$/);
});

t.test('a feed that comes after a sandbox has exited starts nothing', async (t) => {
  const { driver, engine } = await start(t);
  const name = await driver.create();
  (await engine.sandboxes.attach(name)).close();
  const status = await driver.stopped(name);
  // Docker 20.10 takes this attach and stays silent. Later versions may refuse it.
  const late = await engine.sandboxes.attach(name).catch((error) => void t.has(error, { reason: 'container_start' }));
  await new Promise((resolve) => (late ? late.input.write('\necho launched\n', resolve) : resolve()));
  late?.close();
  t.same([await engine.sandboxes.status(name), await probe(engine, name)], [status, { is: 'unlaunched' }]);
});

t.test('a terminal has its size, and one that is cut is not taken for an exit', async (t) => {
  const { proxy, driver, engine } = await start(t);
  const name = await driver.create();
  const open = (script) => {
    const [stdin, tty] = [new PassThrough(), Object.assign(new PassThrough(), { rows: 33, columns: 99 })];
    return {
      tty,
      status: engine.sandboxes.terminal(name, ['sh', '-c', script], { stdin, stdout: tty, stderr: tty, tty }),
    };
  };
  t.equal(await open('until [ "$(stty size)" = "33 99" ]; do sleep 0.05; done; exit 4').status, 4);
  const { tty, status } = open('trap "" HUP; echo up; exec sleep 1000');
  await once(tty, 'data');
  proxy.cut();
  t.ok((await failure(status)) instanceof Error);
});

t.test('an image with no shell, or no such user, says so', async (t) => {
  const { driver, engine, sidecar } = await start(t);
  const name = await driver.create({ image: sidecar.image });
  await driver.stopped(name);
  t.match(await probe(engine, name), { is: 'broken', output: /\/bin\/sh.*No such file/ });
  const ghost = await engine.images.find(await image('ghost', { changes: ['USER ghost'] }));
  t.match(await failure(driver.create({ image: ghost })), {
    reason: 'container_start',
    message: /ghost/,
    hint: /USER/,
  });
});

t.test('a user who is found through a linked /etc/passwd, as in Nix images, owns /workspace', async (t) => {
  const { driver, engine } = await start(t);
  const { name } = await driver.run('mv /etc/passwd /stored && ln -s ../stored /etc/passwd');
  await docker('commit', '--change', 'USER agent', name, `${PREFIX}/linked`);
  const shape = { image: await engine.images.find(`${PREFIX}/linked`) };
  t.equal((await driver.run('touch x && stat -c %u:%g .', { shape })).stdout, '1234:4321\n');
});
