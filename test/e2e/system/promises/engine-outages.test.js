import { startEngine, stopEngine } from '../../../support/own-engine.js';
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';

const h = await Harness.start(t, { standbys: 1, pull_policy: 'if-not-present' });
const readiness = () => h.request('GET', '/readyz', { token: null });
const untilReady = (status) => eventually(`/readyz is ${status}`, async () => (await readiness()).status === status);
const starts = (id) => h.warp.received('started', id).length;
const stoppedByEngine = {
  outcome: 'failed',
  exit_code: 0,
  failure: { reason: 'container_stopped' },
  report: { state: 'sent' },
};

await t.test('an agent that the engine stops has failed, though it exits 0, and work goes on afterwards', async (t) => {
  const id = await h.started();
  await stopEngine();
  await untilReady(503);
  t.match((await readiness()).body.detail, /Docker at unix:.* does not answer/);
  const meanwhile = await h.dispatch();
  await startEngine();
  t.hasStrict(await h.finished(id), stoppedByEngine);
  t.equal(h.reports(id)[0].error.category, 'process_exit');
  t.equal((await h.finished(meanwhile)).outcome, 'completed');
});

await t.test('so has one that a reboot stops after the runtime; one that had ended by then has not', async (t) => {
  const [interrupted, done] = await Promise.all([
    h.started(),
    h.started({ script: 'until [ -e /tmp/go ]; do sleep 0.05; done' }),
  ]);
  const { sandbox } = await h.inState(done, 'running');

  await h.stop('SIGTERM');
  await docker('exec', sandbox, 'touch', '/tmp/go');
  await docker('wait', sandbox);
  await stopEngine();

  await h.boot();
  t.equal((await readiness()).status, 503, 'the server starts without an engine');
  t.equal((await h.show(interrupted)).state, 'running', 'and takes nothing for ended');
  await startEngine();
  t.hasStrict(await h.finished(interrupted), stoppedByEngine);
  t.equal((await h.finished(done)).outcome, 'completed');
  t.strictSame([starts(interrupted), starts(done)], [1, 1]);
});

await t.test('after a power cut, lost agents are reported as failed and never run again', async (t) => {
  const id = await h.started();
  const pids = (await docker('inspect', '-f', '{{.State.Pid}}', ...(await docker('ps', '-q')).split('\n'))).split('\n');
  await Promise.all([h.stop('SIGKILL'), stopEngine('SIGKILL')]);
  for (const pid of pids.map(Number).filter(Boolean)) execFileSync('sh', ['-c', `kill -KILL ${pid} 2>/dev/null || :`]);
  await startEngine({ 'live-restore': true });
  await h.boot();
  t.hasStrict(await h.finished(id), { outcome: 'failed', report: { state: 'sent' } });
  t.equal(starts(id), 1);
});

await t.test('with live-restore, an agent outlives the engine, and a cancel made meanwhile reaches it', async (t) => {
  const id = await h.started({ script: 'echo before; idle' });
  await eventually('it has printed', () => h.logs(id));
  await stopEngine();
  await untilReady(503);
  await h.cancel(id);
  t.equal((await h.show(id)).state, 'running');
  await startEngine();
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', report: { state: 'sent' } });
  t.equal(await h.logs(id), 'before\nUploading a snapshot\n');
});

await t.test('an agent that the engine kills as it starts without live-restore fails with that cause', async (t) => {
  const id = await h.started();
  await Promise.all([h.stop('SIGKILL'), stopEngine()]);
  await startEngine({ 'live-restore': false });
  await h.boot();
  t.hasStrict(await h.finished(id), { outcome: 'failed', failure: { reason: 'container_stopped' } });
});

await t.test('a sandbox that someone removes is a failure, and all else that they remove is made again', async (t) => {
  for (const name of Object.values(h.images)) await docker('push', name);
  const id = await h.started();
  await h.request('PUT', '/v1/drain');
  await docker('rm', '-f', (await h.inState(id, 'running')).sandbox);
  t.hasStrict(await h.finished(id), { outcome: 'failed', report: { state: 'sent' } });

  await eventually('the engine is bare', async () => {
    for (const name of await h.objects('container')) await docker('rm', '-f', name).catch(() => undefined);
    await docker('system', 'prune', '--all', '--volumes', '--force');
    // From Docker 23 on, that prune spares volumes that have a name.
    for (const name of await h.objects('volume')) await docker('volume', 'rm', name).catch(() => undefined);
    return (
      (await docker('images', '-q')) + (await h.objects('network')) + (await h.objects('volume', 'sidecar')) === ''
    );
  });
  await h.request('DELETE', '/v1/drain');
  t.hasStrict(await h.run({ script: 'ls /agent/entrypoint.sh' }), {
    outcome: 'completed',
    log: '/agent/entrypoint.sh\n',
    report: { via: 'cli' },
  });
  await eventually('there is a standby again', async () => (await h.get('/v1/status')).standbys === 1);
});

await t.test('images that the runtime pulled go when they are no longer used, and others stay', async (t) => {
  await docker('tag', h.images.agentImage, 'someone/elses:tag');
  Object.assign(h.settings, { standbys: 0, standby_ttl: '100ms', image_retention: '100ms', sweep_interval: '100ms' });
  await h.restart('SIGTERM');
  const left = () => docker('images', '--format', '{{.Repository}}');
  await eventually("only the other's image is left", async () => (await left()) === 'someone/elses');
  t.strictSame([await h.objects('container'), await h.objects('volume', 'sidecar')], [[], []]);
});

await t.test('a full disk never gets a 2xx, and launches wait below the floor', async (t) => {
  const disk = `${process.env.RIG}/small`;
  mkdirSync(disk);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=12m', 'tmpfs', disk]);
  const small = await Harness.start(t, { data_dir: `${disk}/data`, min_free_space: '6MiB', sweep_interval: '200ms' });
  writeFileSync(`${disk}/filler`, Buffer.alloc(7 * 2 ** 20));
  const waiting = await small.dispatch();
  t.match(await small.request('GET', '/readyz'), { status: 503, body: { detail: /less than 6 MiB free/ } });

  const answers = new Map();
  while ([...answers.values()].filter((status) => status !== 202).length < 3) {
    const body = small.payload({ prompt: 'x'.repeat(2 ** 20) });
    answers.set(body.run_id, (await small.request('POST', '/oz/dispatch', { body })).status);
  }
  t.strictSame([...new Set(answers.values())], [202, 507]);
  t.equal((await small.show(waiting)).state, 'queued');

  await small.stop('SIGKILL');
  execFileSync('mount', ['-o', 'remount,size=64m', disk]);
  rmSync(`${disk}/filler`);
  await small.boot();
  for (const [id, status] of answers) {
    if (status === 202) t.equal((await small.finished(id)).outcome, 'completed');
    else t.equal((await small.request('GET', `/v1/runs/${id}`)).status, 404);
  }
});
