import { startEngine, stopEngine } from '../../support/own-engine.js';
import { execFile } from 'node:child_process';
import { chownSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { parse } from 'yaml';
import { docker } from '#src/demo/images.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { fetchAll, gatewayOf, offline, openPort } from '../../support/network-rig.js';
import { BLOCKED, findings, PROBE, run, SHUT_OUT, standInMetadata } from '../../support/stand-in-metadata.js';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { HookedAgent } from '../../support/hooked-agent.js';
import { image, standInImages } from '../../support/images.js';

const { BASE_TAR, COMPOSE, HOST_IP, RIG } = process.env;
const socket = join(RIG, 'docker.sock');
const env = { ...process.env, BASE_IMAGE: 'local-base', OZ_DOCKER_SOCKET: socket, OZ_RUNTIME_BLOCKED_RANGES: BLOCKED };

async function compose(args, input) {
  // An operator's own .env and override file stay out of it.
  const files = ['--file', 'compose.yaml', '--env-file', '/dev/null'];
  const running = promisify(execFile)(COMPOSE, [...files, ...args], { env, maxBuffer: 2 ** 28 });
  running.child.stdin.end(input);
  return (await running).stdout.trim();
}
const exec = (service, ...command) => compose(['exec', '-T', service, ...command]);
const inspect = async (service) => JSON.parse(await docker('inspect', await compose(['ps', '-aq', service])))[0];

// The harness's requests and payloads, pointed at the server in the container.
const client = Object.assign(new Harness(), {
  url: 'http://127.0.0.1:8080',
  warp: await new StandInWarp().listen(HOST_IP),
  images: await standInImages(),
  request: (method, path, options) => Harness.prototype.request.call(client, method, path, { token, ...options }),
});
let token;
await standInMetadata(t);
t.teardown(async () => {
  client.warp.close();
  if (!t.passing()) console.error(await compose(['--profile', 'worker', 'logs', '--tail', '40']));
});

/** Runs one of worker.yaml's commands in the worker's container, as the worker does. */
const commands = parse(readFileSync('deploy/worker/worker.yaml', 'utf8')).backend.command;
const dispatch = (payload) =>
  compose(['exec', '-T', 'worker', '/bin/sh', '-c', commands.dispatch_command], JSON.stringify(payload));
const cancel = (id) => exec('worker', 'env', `OZ_RUN_ID=${id}`, '/bin/sh', '-c', commands.cancel_command);

/** Each of doctor's checks, by its name. It rejects if one fails. */
async function doctor() {
  const { checks } = JSON.parse(
    await exec('runtime', 'oz-runtime', 'doctor', '--json', '--image', client.images.image),
  );
  return Object.fromEntries(checks.map(({ name, result }) => [name, result]));
}

t.test('up gives a healthy runtime on loopback that is not root', { bail: true }, async (t) => {
  if (!(await docker('images', '-q', env.BASE_IMAGE))) await docker('import', BASE_TAR, env.BASE_IMAGE);
  chownSync(socket, 0, 4242);
  await compose(['up', '-d', '--wait']);
  token = await exec('runtime', 'cat', '/data/token');

  const status = await exec('runtime', 'cat', '/proc/1/status');
  t.match(status, /^Uid:(\t10001){4}$/m);
  t.match(status, /^Groups:\t4242 ?$/m, "it is in the socket's group");
  t.match(status, /^CapPrm:\t0+$/m);
  const { State, HostConfig } = await inspect('runtime');
  t.equal(State.Health.Status, 'healthy');
  t.has(HostConfig.PortBindings['8080/tcp'], [{ HostIp: '127.0.0.1' }]);
  t.match(await exec('runtime', 'oz-runtime', '--version'), /^\d+\.\d+/);
  t.equal(
    await docker('run', '--rm', '--entrypoint', 'id', 'oz-runtime:local', '-u'),
    '10001',
    'nor is the bare image',
  );
  t.comment(`Node ${await exec('runtime', 'node', '--version')}`);
});

t.test('an agent runs, is reported, and cannot reach the blocked range', async (t) => {
  // The stand-in images are on the engine only, so this comes from the mounted settings file.
  env.OZ_SETTINGS_FILE = join(RIG, 'settings.yaml');
  writeFileSync(env.OZ_SETTINGS_FILE, 'pull_policy: if-not-present\nmax_runs: 3\n');
  env.OZ_REGISTRY_CONFIG = join(RIG, 'registry-config');
  mkdirSync(env.OZ_REGISTRY_CONFIG, { recursive: true });
  writeFileSync(join(env.OZ_REGISTRY_CONFIG, 'config.json'), '{"auths":{}}', { mode: 0o600 });
  chownSync(join(env.OZ_REGISTRY_CONFIG, 'config.json'), 10001, 10001);
  env.OZ_RUNTIME_ENGINE_OUTAGE_EXIT = '2s';
  env.OZ_WORKER_IMAGE = await image('worker', { changes: ['ENTRYPOINT ["/bin/sh", "-c", "exec sleep 86400"]'] });
  await compose(['--profile', 'worker', 'up', '-d', '--wait']);
  t.has(await client.get('/v1/status'), { capacity: 3 });
  const config = ['exec', '-T', '--user', 'oz', 'runtime', 'sh', '-c', 'cat "$DOCKER_CONFIG/config.json"'];
  t.equal(await compose(config), '{"auths":{}}');

  const finished = await client.run({ script: PROBE });
  t.has(finished, { outcome: 'completed', report: { state: 'sent' } });
  t.same(findings(finished.log), SHUT_OUT);
  t.has(await doctor(), { engine: 'ok', firewall: 'ok' });
  t.equal(await exec('runtime', 'oz-runtime', 'logs', finished.run_id), finished.log.trim());
  await exec('runtime', 'oz-runtime', 'backup', '/data/backup.db');
  await compose(['cp', 'runtime:/data/backup.db', RIG]);
  t.match(readFileSync(join(RIG, 'backup.db'), 'latin1'), /^SQLite format 3/);
});

t.test("the worker's token may dispatch and cancel, and no more", async (t) => {
  const payload = client.payload({ script: 'idle' });
  await dispatch(payload);
  await client.warp.until('started', payload.run_id);
  await cancel(payload.run_id);
  t.has(await client.finished(payload.run_id), { outcome: 'cancelled' });

  const workerToken = await exec('worker', 'cat', '/run/oz-worker/token');
  t.equal((await client.request('GET', '/v1/runs', { token: workerToken })).status, 403);
  const records = JSON.stringify([await inspect('runtime'), await inspect('worker'), await compose(['logs'])]);
  t.notOk(records.includes(workerToken) || records.includes(token), 'no token is in a spec or a log');
});

t.test('a run under deny_network reaches only what it may, also while the runtime is down', async (t) => {
  const agent = await HookedAgent.start(client, { contract: offline(['203.0.113.1']) });
  const expected = { allowed: 'open', other: '403', direct: 'shut', host: 'shut' };
  const tries = {
    allowed: 'http://203.0.113.1/',
    other: 'http://198.51.100.130/',
    direct: '-Y off http://203.0.113.1/',
    host: `-Y off http://${await gatewayOf(agent.sandbox)}:${await openPort(t)}/`,
  };
  t.same(await fetchAll(agent, tries), expected);
  await compose(['--profile', 'worker', 'down']);
  t.same(await fetchAll(agent, tries), expected, "the proxy is not one of Compose's own");
  await compose(['--profile', 'worker', 'up', '-d', '--wait']);
  t.has(await agent.exit(), { outcome: 'completed', verdict: 'passed' });
  t.match((await agent.standing()).rules, [{ enforced_by: ['container'], detail: /Requests blocked: 2\./ }]);
});

t.test('the container is recreated in mid-run while the worker dispatches', async (t) => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  client.warp.decide = ({ kind }) => (kind === 'signal' ? released : undefined);
  const first = client.payload({ script: 'echo before; post stand-in/signal waiting; echo after' });
  await dispatch(first);
  await client.warp.until('started', first.run_id);
  const { Id } = await inspect('runtime');

  await compose(['rm', '--stop', '--force', 'runtime']);
  const second = client.payload({ script: 'echo second' });
  const dispatching = dispatch(second);
  await eventually('the script is trying', async () => (await exec('worker', 'ps')).includes('dispatch.sh'));
  await compose(['up', '-d', '--wait', 'runtime']);
  await dispatching;
  t.not((await inspect('runtime')).Id, Id);
  t.has(await client.show(first.run_id), { state: 'running' });
  release();

  for (const { run_id } of [first, second]) {
    t.has(await client.finished(run_id), { outcome: 'completed' });
    t.equal(client.warp.received('started', run_id).length, 1);
    t.same(client.reports(run_id), [{}]);
  }
  t.equal(await client.logs(first.run_id), 'before\nafter\n');
});

t.test('after a reboot, the rule is back before the first agent', async (t) => {
  await compose(['stop', 'firewall']);
  t.has(await doctor(), { firewall: 'ok' }, 'the engine can do the work of that service');
  await compose(['stop', 'runtime']);
  const [device] = run('iptables -S').match(/ozr-\w+/);
  run(`sh docker/firewall.sh remove ${device}`);

  // The engine keeps to no order, so the worst one is tried.
  await docker('start', (await inspect('runtime')).Id);
  const payload = client.payload({ script: PROBE });
  const dispatching = dispatch(payload);
  await docker('start', (await inspect('firewall')).Id);
  await dispatching;
  await client.finished(payload.run_id);
  t.same(findings(await client.logs(payload.run_id)), SHUT_OUT);
});

t.test('when an engine upgrade replaces the socket, the runtime gets the new one', async (t) => {
  const ready = () =>
    fetch(`${client.url}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  await stopEngine();
  await startEngine({ 'live-restore': true });
  await eventually('the runtime is ready', ready, 120_000);

  const id = await client.started();
  const before = (await inspect('runtime')).State.StartedAt;
  await stopEngine();
  await startEngine();
  await eventually('it has restarted', async () => (await inspect('runtime')).State.StartedAt !== before);
  await eventually('the runtime is ready', ready, 120_000);
  t.has(await client.show(id), { state: 'running' });
  await cancel(id);
  t.has(await client.finished(id), { outcome: 'cancelled', report: { state: 'sent' } });
});
