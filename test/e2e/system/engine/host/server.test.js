import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { standInPayload } from '#src/demo/payload.js';
import { spawnServer } from '#src/demo/server-process.js';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { HostEngine } from '#src/engine/host/host-engine.js';
import { eventually } from '../../../../support/eventually.js';
import { isAlive, processesWith, STAND_IN } from '../../../../support/host-machine.js';

const TOKEN = 'admin-token-for-host-tests';
const folder = mkdtempSync(join(tmpdir(), 'oz-host-'));
const warp = await new StandInWarp().listen('127.0.0.1');
const env = {
  OZ_RUNTIME_ENGINE: 'host',
  OZ_RUNTIME_TOKEN: TOKEN,
  OZ_RUNTIME_DATA_DIR: join(folder, 'data'),
  OZ_RUNTIME_MAX_RUNS: '8',
  OZ_RUNTIME_MIN_FREE_SPACE: '16MiB',
  OZ_BIN: STAND_IN,
  TMPDIR: folder,
  DOCKER_HOST: `unix://${folder}/no-docker.sock`,
  no_proxy: '127.0.0.1',
  NO_PROXY: '127.0.0.1',
  OPERATORS_OWN_TOKEN: 'not-for-agents',
};
let server = await spawnServer(env);
const sandboxes = join(folder, `oz-runtime-${server.instance}`);
t.teardown(async () => {
  await stop('SIGKILL');
  warp.close();
  await new HostEngine({ instance: server.instance, env }).purge();
  rmSync(folder, { recursive: true });
});

function stop(signal) {
  server.child.kill(signal);
  return server.exited;
}

async function api(path, body) {
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
  const response = await fetch(server.url + path, {
    method: body ? 'POST' : 'GET',
    headers,
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return path.endsWith('/logs') ? response.text() : response.json();
}

async function dispatch(script, options) {
  const payload = standInPayload({ warpUrl: warp.url, image: 'ubuntu:22.04', agentImage: 'agent', script, ...options });
  await api('/oz/dispatch', payload);
  return payload.run_id;
}

const logs = (id) => api(`/v1/runs/${id}/logs`);
const printed = (id, text) => eventually(`the agent prints ${text}`, async () => (await logs(id)).includes(text));
const finished = async (id) => ({ ...(await api(`/v1/runs/${id}?wait=90s`)), log: await logs(id) });
const removed = (id) => eventually('its sandbox is removed', async () => !(await api(`/v1/runs/${id}`)).sandbox);
const bodies = (kind, id) => warp.received(kind, id).map(({ body }) => body);
const awaiting = (file) => `until [ -e ${folder}/${file} ]; do sleep 0.05; done`;
const filesIn = (path) =>
  readdirSync(path, { recursive: true })
    .map((file) => join(path, file))
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());

await t.test('runs complete and fail, with or without a sidecar, and are reported through the CLI', async (t) => {
  const ids = [await dispatch('ls; echo fine'), await dispatch('echo oops >&2; exit 3', { agentImage: undefined })];
  const [good, bad] = await Promise.all(ids.map(finished));
  t.hasStrict(good, { outcome: 'completed', exit_code: 0, log: 'fine\n', report: { state: 'sent', via: 'cli' } });
  t.hasStrict(bad, { outcome: 'failed', exit_code: 3, log: 'oops\n', report: { state: 'sent', via: 'cli' } });
  t.strictSame(bodies('report-shutdown', good.run_id), ['{}']);
  t.match(bodies('report-shutdown', bad.run_id), [/process_exit/]);
  t.match(server.lines.join('\n'), /isolates nothing/);
});

await t.test("an agent gets its run's variables and none of the server's own", async (t) => {
  const { log } = await finished(await dispatch('env'));
  t.match(log, /^TASK_ID=/m);
  t.ok(log.includes(`\nPATH=${process.env.PATH}\n`));
  t.notMatch(log, /^(OZ_RUNTIME_|OPERATORS_OWN_TOKEN|DOCKER_HOST)/m);
});

await t.test('a cancel is one SIGTERM, and the workspace and what was left running go too', async (t) => {
  const id = await dispatch('setsid sleep 600 & echo "$! $PWD ready"; idle', { env: { STAND_IN_TERM_EXIT: '143' } });
  await printed(id, 'ready');
  const [escaped, workspace] = (await logs(id)).split(' ');
  t.ok(isAlive(escaped));
  for (let times = 0; times < 3; times++) await api('/oz/cancel', { run_id: id, execution_id: '' });
  t.hasStrict(await finished(id), { outcome: 'cancelled', exit_code: 143 });
  t.strictSame(bodies('signal', id), ['SIGTERM']);
  await removed(id);
  t.notOk(isAlive(escaped));
  t.throws(() => statSync(workspace), { code: 'ENOENT' });
});

await t.test(
  'a printed secret is in no argument and not in the data folder, and leaves with the sandbox',
  async (t) => {
    const secret = 'ghs_0123456789abcdefghijklmnop';
    const id = await dispatch('echo "$GITHUB_ACCESS_TOKEN ready"; idle', { env: { GITHUB_ACCESS_TOKEN: secret } });
    await printed(id, 'ready');
    const holding = (path) => filesIn(path).filter((file) => readFileSync(file).includes(secret));
    t.notMatch(await logs(id), secret);
    t.strictSame(processesWith(secret, 'cmdline'), []);
    t.strictSame(holding(env.OZ_RUNTIME_DATA_DIR), []);
    const own = join(sandboxes, (await api(`/v1/runs/${id}`)).sandbox);
    t.strictSame(
      holding(own).map((file) => statSync(file).mode & 0o777),
      [0o600],
    );
    await api('/oz/cancel', { run_id: id, execution_id: '', force: true });
    t.hasStrict(await finished(id), { outcome: 'cancelled', exit_code: 137 });
    await removed(id);
    t.throws(() => statSync(own), { code: 'ENOENT' });
  },
);

for (const signal of ['SIGKILL', 'SIGTERM']) {
  await t.test(`agents outlive the server's ${signal}, and the next start adopts them`, async (t) => {
    const [down, up] = [`down-${signal}`, `up-${signal}`];
    const ending = await dispatch(`echo before; ${awaiting(down)}; echo meanwhile; exit 7`);
    const lasting = await dispatch(`seq 1000; ${awaiting(down)}; seq 1001 2000; ${awaiting(up)}; seq 2001 3000`);
    const idling = await dispatch('echo ready; idle');
    await Promise.all([printed(ending, 'before'), printed(lasting, '1000'), printed(idling, 'ready')]);
    await eventually('a standby is ready', async () => (await api('/v1/status')).standbys > 0);
    await stop(signal);

    writeFileSync(join(folder, down), '');
    const engine = new HostEngine({ instance: server.instance, env });
    const running = async () => (await engine.sandboxes.list()).filter((sandbox) => sandbox.running).length;
    await eventually('standbys and the reporter have exited, leaving two agents', async () => (await running()) === 2);
    server = await spawnServer({ ...env, TMPDIR: tmpdir() });

    t.hasStrict(await finished(ending), { outcome: 'failed', exit_code: 7, log: 'before\nmeanwhile\n' });
    await printed(lasting, '2000');
    writeFileSync(join(folder, up), '');
    const log = Array.from({ length: 3000 }, (_, index) => `${index + 1}\n`).join('');
    t.hasStrict(await finished(lasting), { outcome: 'completed', log, report: { via: 'cli' } });
    await api('/oz/cancel', { run_id: idling, execution_id: '' });
    t.hasStrict(await finished(idling), { outcome: 'cancelled', log: 'ready\nUploading a snapshot\n' });
    for (const id of [ending, lasting, idling]) t.equal(warp.received('started', id).length, 1);
  });
}

await t.test('an agent that went down with the machine is lost and reported, never run again', async (t) => {
  const id = await dispatch('echo "$PPID ready"; idle');
  await printed(id, 'ready');
  const keeper = parseInt(await logs(id));
  await stop('SIGKILL');
  process.kill(-keeper, 'SIGKILL');
  server = await spawnServer(env);
  t.hasStrict(await finished(id), {
    outcome: 'failed',
    failure: { reason: 'container_lost' },
    report: { state: 'sent' },
  });
  t.equal(warp.received('started', id).length, 1);
});

await t.test('an idle server that stops leaves no process', async (t) => {
  await stop('SIGTERM');
  await t.resolves(eventually('all have exited', () => processesWith(`__oz_tmp=${sandboxes}`).length === 0));
});
