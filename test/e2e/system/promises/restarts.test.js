import { cpSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { spawnServer } from '#src/demo/server-process.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';

const UNTIL_TOLD = 'until [ -e /tmp/go ]; do sleep 0.05; done';
const tell = (sandbox) => docker('exec', sandbox, 'touch', '/tmp/go');
const sandboxOf = async (h, id) => (await h.inState(id, 'running')).sandbox;
const starts = (h, ...ids) => ids.map((id) => h.warp.received('started', id).length);

await t.test('a restart adopts agents, collects those that ended, and keeps logs and deadlines', async (t) => {
  const h = await Harness.start(t);
  const counting =
    'n=0; until [ -e /tmp/go ]; do n=$((n+1)); echo "out $n"; echo "err $n" >&2; usleep 5000; done; echo "last $n"';
  const [talker, quitter, stopped] = await Promise.all(
    [counting, `${UNTIL_TOLD}; exit 4`, 'idle'].map((script) => h.started({ script })),
  );
  const sandboxes = await Promise.all([talker, quitter, stopped].map((id) => sandboxOf(h, id)));
  const { deadline_at } = await h.show(talker);

  await t.rejects(spawnServer({ OZ_RUNTIME_DATA_DIR: h.settings.data_dir }), /Another oz-runtime is serving/);
  t.equal(statSync(h.settings.data_dir).mode & 0o777, 0o700);

  t.equal(await h.stop('SIGTERM'), 0);
  await Promise.all([tell(sandboxes[1]), docker('stop', sandboxes[2])]);
  h.settings.run_timeout = '1s';
  await h.boot();
  t.hasStrict(await h.finished(quitter), { outcome: 'failed', exit_code: 4, report: { state: 'sent' } });
  t.hasStrict(await h.finished(stopped), { outcome: 'failed', exit_code: 0, failure: { reason: 'container_stopped' } });

  await h.restart('SIGKILL');
  t.hasStrict(await h.show(talker), { state: 'running', deadline_at });
  await tell(sandboxes[0]);
  t.equal((await h.finished(talker)).outcome, 'completed');
  const lines = (await h.logs(talker)).trimEnd().split('\n');
  const count = Number(lines.find((line) => line.startsWith('last')).slice(5));
  for (const stream of ['out', 'err']) {
    const expected = Array.from({ length: count }, (_, index) => `${stream} ${index + 1}`);
    t.strictSame(
      lines.filter((line) => line.startsWith(stream)),
      expected,
      `no line of std${stream} is lost or doubled`,
    );
  }
  t.equal(lines.length, 2 * count + 1);
  t.strictSame(starts(h, talker, quitter, stopped), [1, 1, 1]);
});

await t.test('an old copy of the data folder runs nothing twice and kills no agent', async (t) => {
  const h = await Harness.start(t, { sweep_interval: '200ms' });
  const copy = join(h.folder, 'copy');
  await h.request('PUT', '/v1/drain');
  const [done, live] = [await h.dispatch(), await h.dispatch({ script: UNTIL_TOLD })];
  await h.stop();
  cpSync(h.settings.data_dir, copy, { recursive: true });

  await h.boot();
  t.hasStrict(await h.get('/v1/status'), { draining: true, queued: 2 }, 'a drain lasts across restarts');
  await h.request('DELETE', '/v1/drain');
  const later = h.payload({ script: UNTIL_TOLD });
  await h.send(later);
  const [liveSandbox, laterSandbox] = [await sandboxOf(h, live), await sandboxOf(h, later.run_id)];
  await eventually('nothing is left of the first', async () => (await h.finished(done)).sandbox === null);
  await h.stop('SIGKILL');

  rmSync(h.settings.data_dir, { recursive: true });
  cpSync(copy, h.settings.data_dir, { recursive: true });
  await h.boot();
  await h.request('DELETE', '/v1/drain');
  t.hasStrict(await h.finished(done), {
    outcome: 'failed',
    failure: { reason: 'restored' },
    report: { state: 'sent' },
  });
  t.equal(await sandboxOf(h, live), liveSandbox, 'an agent that the copy knew as queued is adopted');
  t.equal((await h.run()).outcome, 'completed', 'new work runs');
  t.strictSame((await h.get('/v1/status')).strays, [laterSandbox], 'one that it never knew is left alone');

  await h.send(later);
  t.equal(await sandboxOf(h, later.run_id), laterSandbox, 'and adopted if its dispatch comes again');
  await Promise.all([tell(liveSandbox), tell(laterSandbox)]);
  for (const id of [live, later.run_id]) t.equal((await h.finished(id)).outcome, 'completed');
  t.strictSame(starts(h, done, live, later.run_id), [1, 1, 1]);
});

await t.test("two runtimes share an engine without touching each other's things", async (t) => {
  const settings = { sweep_interval: '100ms', image_retention: '100ms', standby_ttl: '100ms' };
  const [busy, tidy] = await Promise.all([Harness.start(t, { standbys: 1 }), Harness.start(t, settings)]);
  const id = await busy.started();
  await eventually('a standby is ready', async () => (await busy.get('/v1/status')).standbys === 1);
  const before = await busy.objects('container');

  t.equal((await tidy.run({ runId: id })).outcome, 'completed');
  const leftovers = async () => [...(await tidy.objects('container')), ...(await tidy.objects('volume', 'sidecar'))];
  await eventually('the other has swept its reporter and sidecar', async () => (await leftovers()).length === 0);
  t.strictSame(await busy.objects('container'), before);
  t.equal((await busy.objects('volume', 'sidecar')).length, 1);
  t.equal((await busy.show(id)).state, 'running');
});

await t.test('with the key lost, the server refuses to start, until told to give up on what is sealed', async (t) => {
  const h = await Harness.start(t);
  await h.request('PUT', '/v1/drain');
  const id = await h.dispatch();
  await h.stop();
  rmSync(join(h.settings.data_dir, 'seal.key'));
  await t.rejects(h.boot(), /seal\.key is missing/);
  await h.boot({ args: ['--forget-secrets'] });
  await h.request('DELETE', '/v1/drain');
  t.hasStrict(await h.finished(id), { failure: { reason: 'secrets_lost' }, report: { state: 'abandoned' } });
});
