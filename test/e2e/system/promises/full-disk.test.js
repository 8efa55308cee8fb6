import { startEngine, stopEngine } from '../../../support/own-engine.js';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, openSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { MAIN } from '#src/demo/server-process.js';
import { EngineProxy } from '../../../support/engine-proxy.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';

const MiB = 2 ** 20;
const { RIG } = process.env;
const freeOn = (folder) => statfsSync(folder).bavail * statfsSync(folder).bsize;

function mountSmallDisk(folder, size) {
  mkdirSync(folder, { recursive: true });
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', folder]);
  return folder;
}

const engineDisk = `${RIG}/data`;
await stopEngine();
mountSmallDisk(engineDisk, '400m');
await startEngine();

await t.test('on a disk that the runtime and all runs share', async (t) => {
  const settings = { data_dir: `${engineDisk}/runtime`, min_free_space: '128MiB', keep_failed: '1h' };
  const proxy = await EngineProxy.start(t);
  const h = await Harness.start(t, settings, proxy.env);
  const stoppedForIt = { outcome: 'failed', failure: { reason: 'disk_full' }, report: { state: 'sent' } };
  const untilRoom = () => eventually('the room is back', () => freeOn(engineDisk) > 200 * MiB, 60_000);
  const neighbour = await h.started({
    script: `head -c ${100 * MiB} /dev/zero >big; echo ready; until [ -e /tmp/go ]; do date >>small || exit 9; sleep 0.05; done`,
  });
  await eventually('the neighbour has written its file', () => h.logs(neighbour));
  const fillFrom = async (id, sandbox) => {
    const order = `fallocate -l ${freeOn(engineDisk) - 4 * MiB} junk; cat /dev/zero >more`;
    const name = sandbox ?? (await h.inState(id, 'running')).sandbox;
    await docker('exec', name, 'sh', '-c', `echo '${order}' >/tmp/order; mv /tmp/order /tmp/go`);
  };
  const steadily = `while :; do head -c ${4 * MiB} /dev/zero >>junk; sleep 0.05; done`;

  await t.test('a run that keeps writing is stopped while there is still room', async (t) => {
    let leastFree = Infinity;
    const sampling = setInterval(() => (leastFree = Math.min(leastFree, freeOn(engineDisk))), 10);
    const run = await h.run({ script: steadily });
    clearInterval(sampling);
    t.hasStrict(run, { ...stoppedForIt, stop_reason: 'disk_full' });
    t.match(h.reports(run.run_id), [{ error: { message: /filling a disk/ } }]);
    t.ok(leastFree > 8 * MiB, `${leastFree} bytes were left`);
    await untilRoom();
  });

  await t.test('so is one under a contract, whose workspace is a volume', async (t) => {
    const contract = { title: 'Fill', objective: 'Fill', verifier: { checks: [{ id: 'ok', command: 'true' }] } };
    const run = await h.run({ script: steadily, extra: { contract } });
    t.hasStrict(run, { ...stoppedForIt, verdict: 'blocked' });
    await untilRoom();
  });

  await t.test('so is one whose file is deleted but still open', async (t) => {
    t.hasStrict(await h.run({ script: `exec 7>file; rm file; ${steadily.replace('>>junk', '>&7')}` }), stoppedForIt);
    await untilRoom();
  });

  await docker('exec', (await h.show(neighbour)).sandbox, 'touch', '/tmp/go');
  t.equal((await h.finished(neighbour)).outcome, 'completed', 'a large neighbour that writes little is left alone');

  await t.test('a run that takes the whole disk at once is removed, and work goes on', async (t) => {
    const id = await h.started({
      script: `sleep 0.5; fallocate -l ${freeOn(engineDisk) - 4 * MiB} junk; cat /dev/zero >more; idle`,
    });
    t.hasStrict(await h.finished(id), stoppedForIt);
    await untilRoom();
    t.equal((await h.run()).outcome, 'completed');
  });

  await t.test('a run that wrote much just before that is not taken for the filler', async (t) => {
    const filler = await h.started({ script: 'until [ -e /tmp/go ]; do sleep 0.05; done; . /tmp/go; idle' });
    const innocent = await h.started({ script: `fallocate -l ${120 * MiB} big; echo ready; idle` });
    await eventually('it has written its file', () => h.logs(innocent));
    await fillFrom(filler);
    t.hasStrict(await h.finished(filler), stoppedForIt);
    t.hasStrict(await h.show(innocent), { state: 'running', stop_reason: null });
    await h.cancel(innocent);
    await untilRoom();
  });

  await t.test('a run that fills the disk while the server is stopped is removed at its start', async (t) => {
    const filler = await h.started({ script: 'until [ -e /tmp/go ]; do sleep 0.05; done; . /tmp/go; idle' });
    const { sandbox } = await h.inState(filler, 'running');
    await h.stop();
    await fillFrom(filler, sandbox);
    await eventually('the disk is full', () => freeOn(engineDisk) === 0);
    await h.boot();
    t.hasStrict(await h.finished(filler), stoppedForIt);
    await untilRoom();
  });

  await t.test('a launch that meets a full disk waits for room', async (t) => {
    const fill = (call) => {
      execFileSync('sh', ['-c', `cat /dev/zero >${engineDisk}/other 2>/dev/null || :`]);
      return call.pass();
    };
    const rule = proxy.on(/^POST \/containers\/create.*-agent-/, fill, { times: 1 });
    const id = await h.dispatch();
    await eventually('the disk has filled under its launch', () => rule.hits === 1);
    await new Promise((resolve) => setTimeout(resolve, 1500));
    rmSync(`${engineDisk}/other`);
    t.equal((await h.finished(id)).outcome, 'completed');
    t.notOk(
      (await h.events(id)).some(({ type }) => type === 'launch_retried'),
      'and uses up no attempt',
    );
  });

  await t.test('no run is stopped when something else takes the space', async (t) => {
    const id = await h.started({ script: `head -c ${140 * MiB} /dev/zero >big; echo ready; idle` });
    await eventually('it has written its file', () => h.logs(id));
    writeFileSync(`${engineDisk}/other`, Buffer.alloc(freeOn(engineDisk) - 30 * MiB));
    await new Promise((resolve) => setTimeout(resolve, 1500));
    await h.restart();
    await new Promise((resolve) => setTimeout(resolve, 1500));
    t.hasStrict(await h.show(id), { state: 'running', stop_reason: null }, 'nor after a restart');
    rmSync(`${engineDisk}/other`);
  });
});

await t.test("with the runtime's own disk full", async (t) => {
  const disk = mountSmallDisk(`${RIG}/small`, '16m');
  const settings = { min_free_space: '1MiB', run_timeout: '8s', cancel_grace: '500ms', sweep_interval: '1h' };
  const h = await Harness.start(t, { ...settings, data_dir: `${disk}/data` });
  const [cancelled, timedOut, reported] = await Promise.all([
    h.started({ env: { STAND_IN_SNAPSHOT_SECS: '600' } }),
    h.started({ script: 'i=0; while :; do i=$((i + 1)); echo $i; sleep 0.01; done' }),
    h.started(),
  ]);
  const sandboxes = await Promise.all(
    [cancelled, timedOut].map(async (id) => (await h.inState(id, 'running')).sandbox),
  );

  // The disk fills while this run's report is on its way.
  const reportMayEnd = Promise.withResolvers();
  h.warp.decide = ({ kind, runId }) =>
    kind === 'report-shutdown' && runId === reported ? reportMayEnd.promise : undefined;
  await h.cancel(reported);
  await h.inState(reported, 'reporting');
  // The database may still have room in its own files, so cancels are sent until even a small write is refused.
  await eventually('no write fits', async () => {
    execFileSync('sh', ['-c', `cat /dev/zero >>${disk}/filler 2>/dev/null || :`]);
    return (await h.cancel(crypto.randomUUID())).status === 507;
  });
  reportMayEnd.resolve();

  t.match(await h.cancel(cancelled), { status: 507, body: { detail: /being stopped/ } });
  t.equal(await docker('wait', sandboxes[0]), '137', 'a cancel goes on to SIGKILL');
  await docker('wait', sandboxes[1]);
  t.equal(h.warp.received('signal', timedOut).length, 1, 'a timeout sends one SIGTERM');

  rmSync(`${disk}/filler`);
  const runs = await Promise.all([cancelled, timedOut, reported].map((id) => h.finished(id)));
  t.strictSame(
    runs.map(({ outcome }) => outcome),
    ['cancelled', 'timed_out', 'cancelled'],
  );
  t.strictSame(
    runs.map(({ run_id }) => h.reports(run_id).length),
    [1, 1, 1],
    'each is reported once',
  );
  const types = (await h.events(cancelled)).map(({ type }) => type).filter((type) => type !== 'warp_state');
  t.strictSame(types.slice(-6), ['stop_requested', 'signalled', 'signalled', 'ended', 'reported', 'finished']);
  const lines = (await h.logs(timedOut)).split('\n').slice(0, -2);
  t.ok(lines.length > 100 && lines.every((line, index) => line === String(index + 1)), 'the log lost no line');
});

await t.test('a server whose own log cannot be written goes on, and can be stopped', async (t) => {
  const folder = `${RIG}/unlogged`;
  const env = {
    ...process.env,
    OZ_RUNTIME_DATA_DIR: folder,
    OZ_RUNTIME_LISTEN: '127.0.0.1:0',
    OZ_RUNTIME_MIN_FREE_SPACE: '16MiB',
  };
  const server = spawn(process.execPath, [MAIN, 'serve'], { env, stdio: ['ignore', openSync('/dev/full', 'w'), 2] });
  t.teardown(() => server.kill('SIGKILL'));
  const url = await eventually(
    'it serves',
    () => existsSync(`${folder}/url`) && readFileSync(`${folder}/url`, 'utf8').trim(),
  );
  await eventually('it is ready', async () => (await fetch(`${url}/readyz`)).ok);
  server.kill();
  t.strictSame(await once(server, 'exit'), [0, null]);
});

await t.test('a server that is killed on a full disk starts again, and can still stop an agent', async (t) => {
  const disk = mountSmallDisk(`${RIG}/restarted`, '16m');
  const h = await Harness.start(t, { min_free_space: '1MiB', data_dir: `${disk}/data` });
  const id = await h.started();
  await h.inState(id, 'running');
  await eventually('no write fits', async () => {
    execFileSync('sh', ['-c', `cat /dev/zero >>${disk}/filler 2>/dev/null || :`]);
    return (await h.cancel(crypto.randomUUID())).status === 507;
  });
  await h.restart('SIGKILL');
  await h.cancel(id);
  t.equal((await h.warp.until('signal', id)).body, 'SIGTERM');
  rmSync(`${disk}/filler`);
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', report: { state: 'sent' } });
});
