import t from 'tap';
import { eventually } from '../../support/eventually.js';
import { AWAIT_ORDER, InProcessServer } from '../../support/in-process-server.js';

const h = await InProcessServer.start({ max_runs: 3 });
const { engine } = h;

const runningReporter = () =>
  eventually('a reporter runs', () => engine.all('reporter').find(({ running }) => running));

// A start of the server costs more than several runs do, so these tests share one restart.
await t.test('after a restart', async (t) => {
  const [adopted, exited, lost] = await Promise.all([
    h.running({ script: `echo before; ${AWAIT_ORDER}` }),
    h.running(),
    h.running(),
  ]);
  const queuedPayload = h.payload({ script: 'post stand-in/result "$DEPLOY_TOKEN"', env: { DEPLOY_TOKEN: 'sealed' } });
  const queued = await h.send(queuedPayload);
  t.equal((await h.show(queued)).state, 'queued');
  await eventually('the first line is stored', async () => (await h.logs(adopted.id)) === 'before\n');

  await h.stop();
  t.strictSame(engine.asked('sandboxes.signal'), [], 'stopping the server signals no agent');
  await h.tell(exited.sandbox, 'echo last words; exit 3');
  await engine.vanish(lost.sandbox.name);
  const downAt = Date.now();
  await h.boot();

  await t.test('an exit while the server was down is reported, with its log', async (t) => {
    t.hasStrict(await h.finished(exited.id), { outcome: 'failed', exit_code: 3 });
    t.match(h.reports(exited.id), [{ error: { category: 'process_exit', message: /code 3/ } }]);
    t.equal(await h.logs(exited.id), 'last words\n');
    t.equal(h.starts(exited.id), 1);
    t.ok(Date.parse((await h.show(exited.id)).reporting_at) <= downAt, 'the downtime is not part of its run time');
  });

  await t.test('a sandbox that went missing fails its run, which is not started again', async (t) => {
    t.hasStrict(await h.finished(lost.id), { outcome: 'failed', failure: { reason: 'container_lost' } });
    t.equal(h.starts(lost.id), 1);
  });

  await t.test('a queued run starts, with its secrets', async (t) => {
    t.equal((await h.finished(queued)).outcome, 'completed');
    t.equal(h.warp.received('result', queued)[0].body, 'sealed');
    t.equal(h.starts(queued), 1);
  });

  await t.test('a running agent is adopted, and its log neither loses nor repeats a line', async (t) => {
    t.hasStrict(await h.show(adopted.id), { state: 'running', sandbox: adopted.sandbox.name });
    await h.tell(adopted.sandbox, 'echo after');
    t.equal((await h.finished(adopted.id)).outcome, 'completed');
    t.equal(await h.logs(adopted.id), 'before\nafter\n');
    t.strictSame([h.starts(adopted.id), h.reports(adopted.id)], [1, [{}]]);
  });
});

await t.test('an engine outage ends no run, and a dispatch during it waits', async (t) => {
  const [survivor, exited] = await Promise.all([h.running(), h.running()]);
  await runningReporter();
  engine.goDown();
  await eventually('the server knows', async () => !(await h.get('/v1/status')).engine.up);
  const waiting = await h.dispatch();
  await h.tell(exited.sandbox, 'exit 0');
  t.equal((await h.request('GET', '/readyz')).status, 503);
  const states = await Promise.all([survivor.id, exited.id, waiting].map(async (id) => (await h.show(id)).state));
  t.strictSame(states, ['running', 'running', 'queued']);

  engine.comeUp();
  t.equal((await h.finished(exited.id)).outcome, 'completed');
  t.equal((await h.finished(waiting)).outcome, 'completed');
  await h.tell(survivor.sandbox, 'echo still here');
  t.equal((await h.finished(survivor.id)).outcome, 'completed');
  t.equal(await h.logs(survivor.id), 'still here\n');
  t.strictSame(
    [survivor.id, exited.id, waiting].map((id) => h.starts(id)),
    [1, 1, 1],
  );
});

await t.test('a sandbox that vanishes under a running server fails its run, which is reported', async (t) => {
  const { id, sandbox } = await h.running();
  await engine.vanish(sandbox.name);
  t.hasStrict(await h.finished(id), { outcome: 'failed', exit_code: null, failure: { reason: 'container_lost' } });
  t.match(h.reports(id), [{ error: { category: 'process_exit', message: /was lost/ } }]);
  t.equal(h.starts(id), 1);
});

await t.test('an agent that exits 0 because the engine shut down is not taken for a success', async (t) => {
  const { id, sandbox } = await h.running();
  await h.stop();
  // An engine that shuts down sends every sandbox SIGTERM, and has forgotten that when it is back.
  sandbox.signalUnseen('SIGTERM');
  await sandbox.stopped;
  await h.boot();
  t.hasStrict(await h.finished(id), { outcome: 'failed', exit_code: 0, failure: { reason: 'container_stopped' } });
});

await h.close(t.passing());
