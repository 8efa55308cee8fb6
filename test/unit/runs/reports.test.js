import t from 'tap';
import { holdCalls } from '../../support/hold-calls.js';
import { InProcessServer } from '../../support/in-process-server.js';

const h = await InProcessServer.start();
const { warp } = h;
const answerAsUsual = () => (warp.decide = () => undefined);
t.afterEach(answerAsUsual);

const isReport = ({ kind }) => kind === 'report-shutdown';
const reportOf = (category, { failure }) => ({ error: { category, message: failure.message } });

await t.test("an execution is finished only once Warp has its report, sent with the run's own key", async (t) => {
  const hold = holdCalls(isReport);
  warp.decide = hold.intercept;
  const payload = h.payload();
  const id = await h.send(payload);
  await hold.reached;
  t.hasStrict(await h.show(id), { state: 'reporting', outcome: 'completed', report: { state: 'pending' } });

  hold.release();
  t.hasStrict((await h.finished(id)).report, { state: 'sent', attempts: 1, via: 'cli' });
  const { WARP_API_KEY: apiKey, WARP_WORKLOAD_TOKEN: workloadToken } = payload.env;
  t.hasStrict(warp.received('report-shutdown', id), [{ fromCli: true, apiKey, workloadToken }]);
  t.strictSame(h.reports(id), [{}]);
});

await t.test('each ending is reported in its category', async (t) => {
  const [exit, oom, outside, cancel] = await Promise.all([h.running(), h.running(), h.running(), h.running()]);
  oom.sandbox.oomKill();
  outside.sandbox.signal('SIGTERM');
  await Promise.all([h.tell(exit.sandbox, 'exit 7'), h.cancel(cancel.id)]);

  for (const [{ id }, exit_code, reason, category] of [
    [exit, 7, 'container_exit', 'process_exit'],
    [oom, 137, 'container_oom', 'oom'],
    [outside, 0, 'container_stopped', 'process_exit'],
  ]) {
    const run = await h.finished(id);
    t.hasStrict(run, { outcome: 'failed', exit_code, failure: { reason } }, reason);
    t.strictSame(h.reports(id), [reportOf(category, run)], `${reason} is reported as ${category}`);
  }
  t.equal((await h.finished(cancel.id)).outcome, 'cancelled');
  t.strictSame(h.reports(cancel.id), [{}], 'a cancel is reported as a clean shutdown');
});

await t.test('a report that the CLI cannot deliver goes over HTTP', async (t) => {
  warp.decide = (call) => (isReport(call) && call.fromCli ? 500 : undefined);
  const run = await h.run({ script: 'exit 2' });
  t.hasStrict(run.report, { state: 'sent', attempts: 1, via: 'http' });
  t.strictSame(h.reports(run.run_id), [reportOf('process_exit', run)]);
});

await t.test('a report that Warp refuses is not tried again, and the run shows why', async (t) => {
  warp.decide = (call) => (isReport(call) ? 403 : undefined);
  t.match((await h.run()).report, { state: 'rejected', attempts: 1, error: /403.*refused by the stand-in/ });
});

await t.test('a follow-up stops the running execution, whose report is dropped, and then starts', async (t) => {
  const { id } = await h.running();
  await h.dispatch({ runId: id, executionId: '2', script: 'exit 4' });
  const [older, newer] = [await h.finished(id, '1'), await h.finished(id, '2')];
  t.hasStrict(older, { outcome: 'cancelled', stop_reason: 'superseded', report: { state: 'superseded' } });
  t.ok(older.finished_at <= newer.starting_at, 'the two never overlap');
  t.strictSame(h.reports(id), [reportOf('process_exit', newer)]);
});

await t.test('a follow-up waits for a report that is already on its way', async (t) => {
  const hold = holdCalls(isReport);
  warp.decide = hold.intercept;
  const id = await h.dispatch({ script: 'exit 5' });
  await hold.reached;
  await h.dispatch({ runId: id, executionId: '2' });
  t.hasStrict(await h.show(id), { execution_id: '2', state: 'queued' });

  hold.release();
  await h.finished(id, '2');
  const heard = warp.calls.filter((call) => call.runId === id && call.kind !== 'run').map(({ kind }) => kind);
  t.strictSame(heard, ['started', 'report-shutdown', 'started', 'report-shutdown']);
});

await t.test('a report is kept while Warp is down, and sent once when it is back', async (t) => {
  const { id, sandbox } = await h.running();
  warp.decide = () => 503;
  await h.tell(sandbox, 'exit 0');
  await h.event(id, 'report_failed');
  t.match(await h.show(id), { state: 'reporting', report: { state: 'pending', error: /503/ } });

  answerAsUsual();
  t.hasStrict((await h.finished(id)).report, { state: 'sent', error: null });
  t.strictSame(h.reports(id), [{}]);
});

await t.test('a run that passes run_timeout is stopped, and reported as a timeout', async (t) => {
  await h.stop();
  h.settings.run_timeout = '100ms';
  await h.boot();
  const run = await h.run({ script: 'idle' });
  t.hasStrict(run, { outcome: 'timed_out', stop_reason: 'timeout' });
  t.strictSame(h.reports(run.run_id), [reportOf('timeout', run)]);
});

await h.close(t.passing());
