import { execFile } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import { Socket } from 'node:net';
import { inspect, promisify } from 'node:util';
import t from 'tap';
import { DockerClient } from '#src/engine/docker/client.js';
import { dockerEndpoint } from '#src/engine/docker/endpoint.js';
import { EngineUnavailable } from '#src/engine/errors.js';
import { frame } from '../../../support/docker-frames.js';
import { Driver } from '../../../support/engine-driver.js';
import { faults } from '../../../support/engine-proxy.js';
import { eventually } from '../../../support/eventually.js';
import { fakeDocker, jsonLines, VERSION } from '../../../support/fake-docker.js';

const INSPECT = /^GET \/containers\/box\/json/;
const state = (State) => faults.reply(200, { State: { FinishedAt: '2027-01-02T03:04:05.678912345Z', ...State } });
const SHAPE = { role: 'agent', image: { id: 'sha256:1', user: '' }, sidecars: [], memory: 2 ** 28, cpus: 64 };

/** Lets sandboxes be made, and gives the list to which their configurations are added. */
function allowCreate(proxy, Warnings = null) {
  const configs = [];
  proxy.on(/^GET \/networks\/oz-/, faults.reply(200, {}));
  proxy.on(/\/start$/, faults.reply(304));
  proxy.on(/^POST \/containers\/create/, async ({ request, reply }) => {
    configs.push(JSON.parse(Buffer.concat(await request.toArray())));
    reply(201, { Id: '1', Warnings });
  });
  return configs;
}

t.test('the API version is agreed afresh at each connection', async (t) => {
  const { proxy, engine } = await fakeDocker(t);
  const urls = [];
  proxy.on(/^GET \/containers\/json/, ({ request, reply }) => (urls.push(request.url), reply(200, [])));
  for (const [MinAPIVersion, ApiVersion, chosen] of [
    ['1.12', '1.41', '1.41'],
    ['1.44', '1.52', '1.52'],
    ['1.44', '1.60', '1.52'],
    ['1.55', '1.60', '1.55'],
  ]) {
    proxy.on(/^GET \/version/, faults.reply(200, { ...VERSION, MinAPIVersion, ApiVersion }));
    await engine.connect();
    await engine.sandboxes.list();
    t.match(urls.at(-1), `/v${chosen}/containers/json?`);
  }
  proxy.on(/^GET \/version/, faults.reply(200, { ApiVersion: '1.39' }));
  await t.rejects(engine.connect(), /offers API 1.39. Upgrade/);
});

t.test('no answer, half an answer or a gateway is "unknown", never "gone" or a hang', async (t) => {
  const { proxy, engine } = await fakeDocker(t);
  const halfway = (status) => (call) => call.response.writeHead(status).write('{"Sta', call.drop);
  const answers = [faults.drop, halfway(200), halfway(404), faults.reply(200), faults.reply(503, '<html>')];
  for (const fault of answers) {
    proxy.on(INSPECT, fault);
    t.type(await engine.sandboxes.status('box').catch((error) => error), EngineUnavailable);
  }
  const client = new DockerClient(dockerEndpoint(proxy.env));
  for (const fault of [faults.hang, ({ response }) => response.writeHead(200).write('{')]) {
    proxy.on(INSPECT, fault);
    await t.rejects(client.json('GET', '/containers/box/json', { deadline: 50 }), /does not answer \(timed out\)/);
  }
  await proxy.down();
  await t.rejects(engine.connect(), /docker.sock does not answer \(ENOENT\). Start it/);
  t.match(client.lost({ code: 'EACCES' }).message, /socket's group.*label=disable/);
  await proxy.up();
  t.match(await engine.connect(), { description: /^Docker 29/ });
});

t.test('a reset connection is tried again only for a call that is safe to repeat', async (t) => {
  const { proxy, engine } = await fakeDocker(t);
  proxy.on(INSPECT, state({ Running: true }));
  proxy.on(INSPECT, faults.drop, { times: 1 });
  t.has(await engine.sandboxes.status('box'), { state: 'running' });
  const kill = proxy.on(/\/kill/, faults.drop);
  t.type(await engine.sandboxes.signal('box', 'SIGTERM').catch((error) => error), EngineUnavailable);
  t.equal(kill.hits, 1);
});

t.test('a redirect is not followed', async (t) => {
  const { proxy, engine } = await fakeDocker(t);
  let followed = 0;
  const elsewhere = http.createServer((_, response) => (followed++, response.end())).listen(0, '127.0.0.1');
  t.teardown(() => elsewhere.close());
  await once(elsewhere, 'listening');
  const location = `http://127.0.0.1:${elsewhere.address().port}/`;
  proxy.on(INSPECT, ({ response }) => response.writeHead(301, { location }).end());
  await t.rejects(engine.sandboxes.status('box'), /redirects/);
  await fetch(location);
  t.equal(followed, 1, 'only our own request arrived');
});

t.test('open streams neither starve other calls nor make them slow, and a signal ends them', async (t) => {
  const { proxy, engine } = await fakeDocker(t);
  let open = 0;
  proxy.on(/\/logs/, ({ response }) => (open++, response.on('close', () => open--).flushHeaders()));
  const driver = Object.assign(new Driver(), { engine });
  const aborts = Array.from({ length: 50 }, () => new AbortController());
  const streams = Promise.allSettled(aborts.map(({ signal }) => driver.batches('box', { follow: true, signal })));
  await eventually('the streams are open', () => open === 50);

  // The modem inspects its options at each call, and must not get as far as the agent's sockets.
  let walked = 0;
  Socket.prototype[inspect.custom] = () => String(walked++);
  t.same(await engine.sandboxes.status('box'), { state: 'gone' });
  delete Socket.prototype[inspect.custom];
  t.equal(walked, 0);
  for (const abort of aborts) abort.abort();
  await streams;
  await eventually('the streams are closed', () => open === 0);
});

t.test('a log is read no faster than it is used, and what came before an error counts', async (t) => {
  const { proxy, engine } = await fakeDocker(t);
  const line = frame(1, '2027-01-02T03:04:05Z 123\n');
  proxy.on(/\/logs/, ({ response }) => response.end(Buffer.concat([line, frame(3, 'the log is damaged')])));
  const damaged = engine.sandboxes.logs('box', { follow: false });
  t.equal(String((await damaged.next()).value.parts[0].bytes), '123\n');
  await t.rejects(damaged.next(), /the log is damaged/);

  let flood;
  proxy.on(/\/logs/, ({ response }) => (flood = response).write(Buffer.alloc(line.length * 2 ** 19, line)));
  const slow = engine.sandboxes.logs('box', { follow: true });
  await slow.next();
  for (let call = 0; call < 20; call++) await engine.sandboxes.status('box');
  t.ok(flood.writableLength > 0, 'the engine still holds the rest');
  await slow.return();
});

t.test('events tell of an OOM kill or a stop that an inspection does not show', async (t) => {
  const { proxy, engine } = await fakeDocker(t);
  const event = (Action, signal) => ({ Action, Actor: { Attributes: { name: 'box', signal } }, time: 4e9 });
  const reported = [];
  const after = async (...events) => {
    proxy.on(/^GET \/events/, faults.reply(200, `not JSON\n${jsonLines(...events)}`), { times: 1 });
    await engine.sandboxes.watch((name) => reported.push(name), new AbortController().signal);
    return engine.sandboxes.status('box');
  };
  proxy.on(INSPECT, state({ Running: true }));
  t.same(
    await after(event('die'), event('died')),
    { state: 'running', signalled: false },
    'an event does not decide the status',
  );
  t.same(reported, ['box', 'box']);
  proxy.on(INSPECT, state({ Status: 'exited', ExitCode: 137, OOMKilled: false }));
  t.has(await after(event('kill', '28')), { exitCode: 137, oomKilled: false, signalled: false });
  t.has(await after(event('oom')), { oomKilled: true, signalled: false });
  t.has(await after(event('kill', '9')), { signalled: true, stoppedAt: Date.parse('2027-01-02T03:04:05.678Z') });

  await engine.connect();
  const range = new URLSearchParams(proxy.calls.findLast((call) => call.includes('until=')).split('?')[1]);
  t.ok(Number(range.get('since')) <= Number(range.get('until')), 'a clock that was set back asks for a valid range');
});

t.test('a refused signal is an error only while the sandbox runs', async (t) => {
  const { proxy, engine } = await fakeDocker(t);
  proxy.on(/\/kill/, faults.reply(500, { message: 'cannot kill' }));
  proxy.on(INSPECT, state({ Status: 'exited' }));
  await engine.sandboxes.signal('box', 'SIGKILL');
  proxy.on(INSPECT, state({ Running: true }));
  await t.rejects(engine.sandboxes.signal('box', 'SIGKILL'), { message: 'cannot kill' });
});

t.test("a create keeps its configuration out of the URL, logs the engine's warnings, and takes a 304", async (t) => {
  const { proxy, engine } = await fakeDocker(t, { settings: { disk_quota: 2 ** 30 } });
  const configs = allowCreate(proxy, ['no swap limit']);
  proxy.calls = [];
  await engine.sandboxes.create('box', SHAPE, ['sh']);
  t.same(proxy.calls, ['GET /networks/oz-fake-runs', 'POST /containers/create?name=box', 'POST /containers/box/start']);
  t.has(configs[0].HostConfig, { NanoCpus: 2e9, StorageOpt: { size: '1073741824' } });
  t.match(engine.warnings, [/no swap limit/]);
});

t.test('a limit that the engine cannot enforce is named with its fix, and not asked for', async (t) => {
  const info = { CpuCfsQuota: false, DriverStatus: [['driver-type', 'io.containerd.snapshotter.v1']] };
  const { proxy, engine, facts } = await fakeDocker(t, { info, settings: { disk_quota: 2 ** 30 } });
  t.match(facts.warnings, [[/cannot enforce cpu limits/, /delegate/], [/does not enforce disk_quota/]]);
  const configs = allowCreate(proxy);
  await engine.sandboxes.create('box', SHAPE, ['sh']);
  t.hasStrict(configs[0].HostConfig, { Memory: 2 ** 28 });
  t.notOk('NanoCpus' in configs[0].HostConfig);
});

t.test("DEBUG prints no credentials, and the process's own DOCKER_HOST does not win", async (t) => {
  const { proxy } = await fakeDocker(t);
  const script = `
    const { DockerClient } = await import('${import.meta.resolve('#src/engine/docker/client.js')}');
    const { dockerEndpoint } = await import('${import.meta.resolve('#src/engine/docker/endpoint.js')}');
    const client = new DockerClient(dockerEndpoint(${JSON.stringify(proxy.env)}));
    console.log((await client.json('GET', '/version', { headers: { 'X-Registry-Auth': 'secret' } })).Version);`;
  const unused = http.createServer((_, response) => response.end('{}')).listen(0, '127.0.0.1');
  t.teardown(() => unused.close());
  await once(unused, 'listening');
  const env = { DEBUG: '*', DOCKER_HOST: `tcp://127.0.0.1:${unused.address().port}` };
  const output = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], { env });
  t.equal(output.stdout, '29.0.0\n');
  t.notMatch(output.stderr, 'secret');
});
