import Sqlite from 'better-sqlite3';
import t from 'tap';
import { Executions } from '#src/runs/store/executions.js';
import { eventually } from '../../support/eventually.js';
import { InProcessServer } from '../../support/in-process-server.js';

const HOUR = 3_600_000;
const h = await InProcessServer.start({ run_timeout: '30m', cancel_grace: '300ms' });
const { engine } = h;
const typesOf = async (id) => (await h.events(id)).map(({ type }) => type);

/** Adds to what `clock.now()` gives, until the test ends. Returns the function that adds. */
function adjustable(t, clock) {
  const real = clock.now.bind(clock);
  let offset = 0;
  t.intercept(clock, 'now', { value: () => real() + offset });
  return (milliseconds) => (offset += milliseconds);
}

/** Makes the engine refuse some calls until the test ends. */
function refuse(t, isRefused) {
  engine.intercept = (call) => {
    if (isRefused(call)) throw new Error('The engine refuses.');
  };
  t.teardown(() => (engine.intercept = () => undefined));
}

await t.test("a run's report does not wait behind those of runs that were cancelled in the queue", async (t) => {
  const { id, sandbox } = await h.running();
  const backlog = Promise.withResolvers();
  h.warp.decide = ({ kind, runId }) => (kind === 'report-shutdown' && runId !== id ? backlog.promise : undefined);
  await h.request('PUT', '/v1/drain');
  const cancelled = await Promise.all(Array.from({ length: 17 }, () => h.dispatch()));
  await Promise.all(cancelled.map((other) => h.cancel(other)));
  await h.tell(sandbox, 'exit 0');
  t.equal((await h.finished(id)).report.state, 'sent');
  t.equal((await h.get('/v1/status')).reporting, 17);
  backlog.resolve();
  await Promise.all([...cancelled.map((other) => h.finished(other)), h.request('DELETE', '/v1/drain')]);
});

await t.test('a clock that is set back does not delay SIGKILL', async (t) => {
  const setClock = adjustable(t, Date);
  const { id } = await h.running({ script: 'idle', env: { STAND_IN_SNAPSHOT_SECS: '600' } });
  await h.cancel(id);
  await h.warp.until('signal', id);
  setClock(-HOUR);
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', exit_code: 137 });
});

await t.test('a clock that is set forward moves the deadline, and times nothing out', async (t) => {
  const setClock = adjustable(t, Date);
  const { id, sandbox } = await h.running();
  setClock(HOUR);
  // A launch reads the clock.
  await h.run();
  const { deadline_at, stop_reason } = await h.show(id);
  t.equal(Math.round((Date.parse(deadline_at) - Date.now()) / 60_000), 30);
  t.equal(stop_reason, null);
  await h.tell(sandbox, 'exit 0');
  t.equal((await h.finished(id)).outcome, 'completed');
});

await t.test('an agent is stopped even if the disk refuses to record that it runs', async (t) => {
  const { update } = Executions.prototype;
  let isFull = false;
  t.intercept(Executions.prototype, 'update', {
    value(execution, changes, ...rest) {
      if (changes.state === 'running' && isFull) throw new Sqlite.SqliteError('full', 'SQLITE_FULL');
      return update.call(this, execution, changes, ...rest);
    },
  });
  isFull = true;
  const id = await h.started();
  await h.cancel(id);
  await engine.sandbox((await h.show(id)).sandbox).stopped;
  t.equal((await h.show(id)).state, 'starting');
  isFull = false;
  t.equal((await h.finished(id)).outcome, 'cancelled');
});

await t.test('an execution whose attempts keep failing is given up and reported', async (t) => {
  const passTime = adjustable(t, performance);
  const untilFinished = (id) =>
    eventually('it is finished', async () => {
      passTime(20_000);
      const run = await h.show(id);
      return run.state === 'finished' && run;
    });

  await t.test('in its launch', async (t) => {
    refuse(t, ({ method }) => method === 'sandboxes.attach');
    const id = await h.dispatch();
    await eventually('it has tried', () => engine.asked('sandboxes.attach').length > 0);
    t.match(await untilFinished(id), { outcome: 'failed', failure: { reason: 'container_stuck', message: /refuses/ } });
    t.equal(h.starts(id), 0);
    t.ok(h.reports(id).length > 0);
  });

  await t.test('in its stop, by removing the sandbox', async (t) => {
    const { id, sandbox } = await h.running({ script: 'idle' });
    refuse(t, ({ method }) => method === 'sandboxes.signal');
    await h.cancel(id, { force: true });
    t.match(await untilFinished(id), { outcome: 'cancelled', report: { state: 'sent' } });
    t.notOk(sandbox.running);
    t.ok((await typesOf(id)).includes('gave_up'));
  });
});

await h.close(t.passing());
