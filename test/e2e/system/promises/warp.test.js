import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { agentFiles } from '#src/demo/images.js';
import { WarpApi } from '#src/warp/api.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { image } from '../../../support/images.js';

const h = await Harness.start(t, { max_runs: 2, warp_poll_interval: '400ms' });
const answers = new Map();
h.warp.decide = (call) => answers.get(`${call.kind} ${call.runId}`)?.(call);

/** Dispatches a run whose reports Warp answers with `answer`. */
function reportedTo(answer, options) {
  const payload = h.payload(options);
  answers.set(`report-shutdown ${payload.run_id}`, answer);
  return h.send(payload);
}
const attempted = (id) => eventually('a report has failed', async () => (await h.show(id)).report.attempts > 0);

await t.test('while Warp is down, a report is retried, across a restart, and holds no slot', async (t) => {
  let status = 503;
  const ids = [await reportedTo(() => status), await reportedTo(() => (status === 200 ? 200 : 429))];
  await Promise.all(ids.map(attempted));
  t.match(await h.show(ids[0]), { state: 'reporting', report: { state: 'pending', error: /Warp answered 503/ } });
  t.equal((await h.run()).outcome, 'completed');
  await h.restart();
  status = 200;
  for (const id of ids) t.hasStrict((await h.finished(id)).report, { state: 'sent', error: null });
});

await t.test("a refusal is final, and shows Warp's words", async (t) => {
  const { report } = await h.finished(await reportedTo(() => 403));
  t.match(report, { state: 'rejected', attempts: 1, via: 'http', error: /403.*refused by the stand-in/ });
});

await t.test('where the CLI cannot run, the same call is made over HTTP', async (t) => {
  const files = { 'entrypoint.sh': '#!/bin/sh\nexit 5\n' };
  const run = await h.run({
    agentImage: await image('no-shell', { busybox: false, files }),
    env: { WARP_API_KEY: 'the-key', WARP_WORKLOAD_TOKEN: 'the-token' },
  });
  t.hasStrict(run.report, { state: 'sent', via: 'http' });
  t.hasStrict(h.warp.received('report-shutdown', run.run_id), [
    {
      fromCli: false,
      apiKey: 'the-key',
      workloadToken: 'the-token',
      body: '{"error":{"category":"process_exit","message":"The agent exited with code 5."}}',
    },
  ]);
});

await t.test('a report that is still owed is dropped for a follow-up', async (t) => {
  let status = 500;
  const runId = await reportedTo(() => status, { script: 'exit 1' });
  await attempted(runId);
  await h.dispatch({ runId, executionId: '2', script: 'idle' });
  await h.warp.until('started', runId, 2);
  status = 200;
  t.equal((await h.finished(runId, '1')).report.state, 'superseded');
  await h.cancel(runId);
  await h.finished(runId);
  t.strictSame(h.reports(runId), [{}]);
});

await t.test("a report in flight ends before the follow-up's agent starts", async (t) => {
  let release;
  const runId = await reportedTo(() => (release ? undefined : new Promise((resolve) => (release = resolve))));
  await eventually('the report has arrived', () => release);
  await h.dispatch({ runId, executionId: '2' });
  await sleep(700);
  t.equal((await h.show(runId)).state, 'queued');
  release();
  await h.finished(runId);
  const order = h.warp.calls.filter((call) => call.runId === runId && call.kind !== 'run').map(({ kind }) => kind);
  t.strictSame(order, ['started', 'report-shutdown', 'started', 'report-shutdown']);
});

await t.test('work cancelled at Warp does not launch or go on, and an idle agent yields its slot', async (t) => {
  const [older, newer] = [await h.started(), await h.started()];
  const shown = async (id, state) => {
    h.warp.runs.set(id, { state });
    await eventually(`the runtime has seen ${state}`, async () => (await h.show(id)).warp.state === state);
  };
  await shown(newer, 'SUCCEEDED');
  await shown(older, 'SUCCEEDED');
  await sleep(500);
  t.hasStrict(await h.get('/v1/status'), { running: 2 }, 'idle agents stay while nobody waits');

  const waiter = await h.started();
  t.hasStrict(await h.finished(newer), { outcome: 'completed', stop_reason: 'idle' }, 'the one finished longest goes');
  t.strictSame(h.reports(newer), [{}]);

  answers.set(`run ${older}`, () => 500);
  const unwanted = await h.dispatch();
  h.warp.runs.set(unwanted, { state: 'CANCELLED' });
  await sleep(600);
  t.hasStrict(await h.show(older), { state: 'running', stop_reason: null }, 'no answer changes nothing');

  h.warp.runs.set(waiter, { state: 'CANCELLED' });
  t.hasStrict(await h.finished(waiter), { outcome: 'cancelled', stop_reason: 'cancelled_at_warp' });
  t.hasStrict(await h.finished(unwanted), { outcome: 'cancelled', running_at: null, report: { state: 'sent' } });
  t.strictSame(h.warp.received('started', unwanted), []);
});

await t.test('an idle agent that Warp no longer answers for does not keep the others in their slots', async (t) => {
  const other = await h.started();
  h.warp.runs.set(other, { state: 'SUCCEEDED' });
  t.equal((await h.run()).outcome, 'completed');
  t.equal((await h.finished(other)).stop_reason, 'idle');
});

await t.test('a CLI that hangs is ended, and a Warp that never answers is given up on', async (t) => {
  const impatient = await Harness.start(t, { report_timeout: '500ms', report_deadline: '100ms' });
  const hanging = { ...agentFiles(), 'opt/warpdotdev/oz-stable/oz': '#!/bin/sh\n[ "$1" = agent ] || sleep 999\n' };
  impatient.warp.decide = () => new Promise(() => undefined);
  const run = await impatient.run({ agentImage: await image('hanging', { files: hanging }) });
  t.match(run.report, { state: 'abandoned', error: /did not answer/ });
  t.strictSame(await impatient.objects('container', '-reporter-'), []);
});

await t.test("the runtime's own calls honour the proxy variables", async (t) => {
  const targets = [];
  const forward = (request, response) => {
    targets.push(request.url);
    get(h.warp.url + new URL(request.url).pathname, { headers: request.headers }, (answer) => answer.pipe(response));
  };
  const proxy = createServer(forward).on('connect', (request, client) => {
    targets.push(request.url);
    const { hostname, port } = new URL(h.warp.url);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client
      .on('error', () => undefined)
      .pipe(connect(port, hostname))
      .pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${proxy.address().port}`;
  const ask = async (env, serverUrl) => {
    const api = new WarpApi(env);
    return api.run({ serverUrl, runId: 'r', env: new Map([['WARP_API_KEY', 'k']]) }, 10_000).finally(() => api.close());
  };
  t.ok(await ask({ HTTP_PROXY: url }, 'http://warp.example'));
  await ask({ HTTPS_PROXY: url }, 'https://warp.example');
  t.ok(await ask({ HTTP_PROXY: url, NO_PROXY: process.env.HOST_IP }, h.warp.url));
  t.strictSame(targets, ['http://warp.example/api/v1/agent/runs/r', 'warp.example:443']);
});
