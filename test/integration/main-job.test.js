import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { agentFiles, docker } from '#src/demo/images.js';
import { eventually } from '../support/eventually.js';
import { fixture } from '../support/fixtures.js';
import { Harness } from '../support/harness.js';
import { image, PREFIX } from '../support/images.js';

/** Docker's two image stores word this differently. */
const NO_SUCH_TAG = /manifest unknown|missing:1: not found/;
const h = await Harness.start(t, { cancel_grace: '3s' });
const sandboxGone = (id) => eventually('the sandbox is removed', async () => (await h.show(id)).sandbox === null);

for (const shape of ['raw', 'stock']) {
  await t.test(`the ${shape} payload runs in a container, is reported through the CLI, and finishes`, async (t) => {
    const id = randomUUID();
    const claude = await image('claude', { busybox: false, files: { 'claude.txt': 'from the second sidecar\n' } });
    const body = JSON.stringify(fixture(shape))
      .replaceAll(fixture('raw').run_id, id)
      .replaceAll('https://warp.example', h.warp.url)
      .replace('ubuntu:22.04', h.images.image)
      .replace('docker.io/warpdotdev/warp-agent:latest', h.images.agentImage)
      .replace('docker.io/warpdotdev/warp-claude-cli-sidecar:latest', claude)
      .replace(
        '"TASK_ID"',
        '"WARP_METADATA_SCRIPT":"pwd; cat /mnt/claude-cli-sidecar/claude.txt; echo $OZ_RUN_ID $WARP_RUN_ID","TASK_ID"',
      );
    const reported = h.warp.until('report-shutdown', id);
    await h.send(body);

    const run = await h.finished(id);
    t.match(run, {
      execution_id: '42',
      title: 'Fix the flaky checkout test',
      worker_id: 'build-farm',
      metadata: { ticket: 'BUG-17' },
    });
    t.hasStrict(run, {
      outcome: 'completed',
      exit_code: 0,
      failure: null,
      verdict: null,
      owner: shape === 'raw' ? 'team:7' : null,
    });
    t.strictSame(run.report, { state: 'sent', attempts: 1, via: 'cli', error: null });
    t.strictSame(run.warp, { state: 'INPROGRESS', link: `${h.warp.url}/session/${id}` });
    t.equal(run.images[0].id, await docker('image', 'inspect', '-f', '{{.Id}}', h.images.image));
    t.hasStrict(await reported, {
      fromCli: true,
      apiKey: 'example-api-key',
      workloadToken: 'example-workload-token',
      body: '{}',
    });
    t.equal(await h.logs(id), `/workspace\nfrom the second sidecar\n${id} ${id}\n`);
    const states = [...new Set((await h.events(id)).map(({ state }) => state))];
    t.strictSame(states, ['queued', 'starting', 'running', 'reporting', 'finished']);

    t.equal((await h.request('POST', '/oz/dispatch', { body })).status, 200, 'a repeat is not run again');
    await sandboxGone(id);
    t.strictSame(await h.objects('container', '-agent-'), []);
    t.equal(h.warp.received('started', id).length, 1);
  });
}

await t.test('a run is not finished until Warp has its report', async (t) => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  h.warp.decide = (call) => (call.kind === 'report-shutdown' ? held : undefined);
  t.teardown(() => (h.warp.decide = () => undefined));
  const id = await h.dispatch({ script: 'echo oops >&2; exit 3' });
  await h.inState(id, 'reporting');
  await sleep(300);
  t.hasStrict(await h.show(id), { state: 'reporting', report: { state: 'pending' } });
  release();
  t.hasStrict(await h.finished(id), { outcome: 'failed', exit_code: 3, failure: { reason: 'container_exit' } });
  t.strictSame(h.reports(id), [{ error: { category: 'process_exit', message: 'The agent exited with code 3.' } }]);
  t.equal(await h.logs(id), 'oops\n');
});

await t.test('a cancel is one SIGTERM, however often it is sent, and a clean report', async (t) => {
  const id = await h.started({ env: { STAND_IN_SNAPSHOT_SECS: '0.5', STAND_IN_TERM_EXIT: '143' } });
  for (let times = 0; times < 3; times++) t.equal((await h.cancel(id)).status, 202);
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', exit_code: 143, failure: null });
  t.strictSame(
    h.warp.received('signal', id).map(({ body }) => body),
    ['SIGTERM'],
  );
  t.strictSame(h.reports(id), [{}]);
});

await t.test('an agent that ignores SIGTERM is killed after the grace, or at once by force', async (t) => {
  const stubborn = { script: 'trap "" TERM; echo ready; idle' };
  const [patient, forced] = await Promise.all([h.started(stubborn), h.started(stubborn)]);
  await eventually('the trap is set', () => h.logs(patient));
  await Promise.all([h.cancel(patient), h.cancel(forced, { force: true })]);
  const signals = async (id) => (await h.events(id)).filter(({ type }) => type === 'signalled');
  for (const id of [patient, forced]) t.hasStrict(await h.finished(id), { outcome: 'cancelled', exit_code: 137 });
  const [term, kill] = await signals(patient);
  const asked = (await h.events(patient)).find(({ type }) => type === 'stop_requested');
  t.strictSame([term.detail.signal, kill.detail.signal], ['SIGTERM', 'SIGKILL']);
  t.ok(Date.parse(kill.at) - Date.parse(asked.at) >= 3000);
  t.strictSame(
    (await signals(forced)).map(({ detail }) => detail.signal),
    ['SIGKILL'],
  );
});

await t.test('an OOM kill is reported as one', async (t) => {
  const run = await h.run({ script: 'exec tail /dev/zero', extra: { instance_shape: { memory_gb: 0.03 } } });
  t.hasStrict(run, { outcome: 'failed', exit_code: 137, failure: { reason: 'container_oom' } });
  t.equal(h.reports(run.run_id)[0].error.category, 'oom');
});

await t.test(
  "a failed pull fails the run in the registry's words, and is still reported through the CLI",
  async (t) => {
    const run = await h.run({ image: `${PREFIX}/missing:1` });
    t.match(run, {
      outcome: 'failed',
      failure: { reason: 'image_pull', message: NO_SUCH_TAG },
      report: { via: 'cli' },
    });
    t.match(h.reports(run.run_id), [{ error: { category: 'process_exit', message: NO_SUCH_TAG } }]);
  },
);

await t.test('a follow-up stops the older execution, waits for it, and drops its report', async (t) => {
  const runId = await h.started({ executionId: 'first', env: { STAND_IN_SNAPSHOT_SECS: '0.3' } });
  await h.dispatch({ runId, executionId: 'second', script: 'echo again' });
  const {
    executions: [first, second],
  } = await h.finished(runId);
  t.hasStrict(first, { outcome: 'cancelled', stop_reason: 'superseded', report: { state: 'superseded' } });
  t.hasStrict(second, { outcome: 'completed', report: { state: 'sent' } });
  t.ok(second.starting_at >= first.finished_at);
  t.strictSame(h.reports(runId), [{}]);
  t.equal(await h.logs(runId), 'again\n');
  t.equal(await h.get(`/v1/runs/${runId}/logs?execution_id=first`), 'Uploading a snapshot\n');
});

await t.test('with no /agent sidecar, oz comes from the PATH of the task image, for the report too', async (t) => {
  const own = await image('own-cli', { files: { 'usr/local/bin/oz': agentFiles()['opt/warpdotdev/oz-stable/oz'] } });
  const run = await h.run({ image: own, agentImage: undefined, script: 'echo $0' });
  t.hasStrict(run, { outcome: 'completed', log: '/usr/local/bin/oz\n', report: { via: 'cli' } });
  const reporters = () => docker('ps', '-q', '--filter', `ancestor=${own}`);
  await eventually('its reporter has gone, having served once', async () => (await reporters()) === '');
});

await t.test('the queue keeps to max_runs and its order, a timeout frees a slot, and standbys are used', async (t) => {
  const one = await Harness.start(t, { max_runs: 1, run_timeout: '2s', standbys: 1 });
  const slow = await one.started();
  await eventually('a standby is ready', async () => (await one.get('/v1/status')).standbys === 1);
  const [second, dropped, third] = [await one.dispatch(), await one.dispatch(), await one.dispatch()];
  await one.cancel(dropped);
  t.hasStrict(await one.finished(dropped), {
    outcome: 'cancelled',
    running_at: null,
    report: { state: 'sent', via: 'cli' },
  });

  const runs = [await one.finished(slow), await one.finished(second), await one.finished(third)];
  t.strictSame(
    runs.map(({ outcome }) => outcome),
    ['timed_out', 'completed', 'completed'],
  );
  t.equal(runs[0].exit_code, 0, 'the exit code does not decide');
  t.equal(one.reports(slow)[0].error.category, 'timeout');
  t.ok(runs[0].reporting_at >= runs[0].deadline_at);
  t.ok(runs[1].starting_at >= runs[0].reporting_at && runs[2].starting_at >= runs[1].reporting_at);
  t.hasStrict((await one.events(second)).find(({ type }) => type === 'sandbox_assigned').detail, { standby: true });

  await eventually('a standby is ready again', async () => (await one.get('/v1/status')).standbys === 1);
  const prompt = 'A long prompt is stored whole. '.repeat(5000);
  t.strictSame(await one.get(`/v1/runs/${(await one.run({ prompt })).run_id}/prompt`), { prompt });

  t.equal(await one.stop(), 0);
  t.strictSame(await one.objects('container', '-reporter-'), [], 'an idle server takes its reporters with it');
});
