import t from 'tap';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';

const STEPS = [
  'accept',
  'admit',
  'create',
  'assign',
  'send',
  'launched',
  'log',
  'signal',
  'end',
  'report',
  'finish',
  'remove',
];
const crashingAt = (point) => ({
  CRASH_AT: point,
  NODE_OPTIONS: `--import=${import.meta.resolve('../../../support/crash-at.js')}`,
});

// Each server recovers from the crash of the one before, and is then armed for its own.
async function crashEverywhere(t, when) {
  const h = await Harness.start(t, {}, crashingAt(`${when} ${STEPS[0]}`));
  for (const [index, step] of STEPS.entries()) {
    h.server.child.kill('SIGUSR2');
    await eventually('the crash is armed', () => h.server.lines.includes('armed'));

    const cancelled = step === 'signal';
    const script = `seq 3; echo "$WARP_API_KEY"; ${cancelled ? 'idle' : 'sleep 0.1; seq 4 6; exit 7'}`;
    const payload = h.payload({ script, env: { STAND_IN_SNAPSHOT_SECS: '1.5' } });
    const id = payload.run_id;
    const accepted = await h.send(payload).catch(() => false);
    if (cancelled) {
      await eventually('the agent is idle', async () => (await h.logs(id)).includes('***'));
      await h.cancel(id).catch(() => undefined);
    }
    const status = await h.server.exited;
    await h.boot({ env: crashingAt(`${when} ${STEPS[index + 1] ?? 'accept'}`) });
    if (!accepted) await h.request('POST', '/oz/dispatch', { body: payload });

    const run = await h.finished(id);
    await eventually(
      'its sandbox has gone',
      async () => (await h.objects('container', '-agent-')).length === 0 && !(await h.show(id)).sandbox,
    );
    const report = cancelled ? '{}' : '{"error":{"category":"process_exit","message":"The agent exited with code 7."}}';
    t.strictSame(
      {
        crashed: status === null,
        outcome: run.outcome,
        executions: run.executions.length,
        starts: h.warp.received('started', id).length,
        signals: h.warp.received('signal', id).length,
        reports: [...new Set(h.warp.received('report-shutdown', id).map(({ body }) => body))],
        log: await h.logs(id),
      },
      {
        crashed: true,
        outcome: cancelled ? 'cancelled' : 'failed',
        executions: 1,
        starts: 1,
        signals: cancelled ? 1 : 0,
        reports: [report],
        log: `1\n2\n3\n***\n${cancelled ? 'Uploading a snapshot\n' : '4\n5\n6\n'}`,
      },
      `${when} ${step}`,
    );
  }
}

t.jobs = 2;
for (const when of ['before', 'after']) {
  t.test(`a crash ${when} any step loses nothing and repeats no start`, (t) => crashEverywhere(t, when));
}
