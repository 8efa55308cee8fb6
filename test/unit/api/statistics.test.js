import t from 'tap';
import { RANGES, statisticsOf } from '#src/runs/store/statistics.js';
import { offlineApp } from '../../support/offline-app.js';

const DAY = 86_400_000;
const NOTHING = { completed: 0, failed: 0, cancelled: 0, timed_out: 0 };

function accept({ executions }, run_id) {
  const fresh = { run_id, execution_id: '1', title: '', worker_id: null, owner: null, spec: {} };
  return executions.get(executions.insert(fresh, { type: 'accepted' }));
}

await t.test('each start and ending is counted once, in every range, and outlives its execution', async (t) => {
  const { db, runs, request } = await offlineApp(t);
  const { executions } = runs;
  t.match((await request('GET', '/v1/statistics')).body, { range: '24h', total: { starts: 0, start_p50_ms: null } });
  const started = accept(runs, 'started');
  t.equal(db.sql('SELECT * FROM statistics').all().length, 0, 'accepting writes nothing');
  executions.update(started, { state: 'running' });
  executions.end(executions.get(started.key), { outcome: 'failed', exit_code: 1, failure: null });
  executions.update(executions.get(started.key), { state: 'finished', outcome: 'failed' });
  executions.requestStop(accept(runs, 'cancelled').key, 'cancel');
  await db.commit(() => db.sql('DELETE FROM executions').run());

  for (const range of RANGES) {
    const { total, buckets, bucket_seconds } = (await request('GET', `/v1/statistics?range=${range}`)).body;
    t.match(total, { outcomes: { ...NOTHING, failed: 1, cancelled: 1 }, starts: 1 });
    t.equal(buckets.length * bucket_seconds, parseInt(range) * (range.endsWith('h') ? 3600 : 86_400));
  }
  t.match(await request('GET', '/v1/statistics?range=1y'), { status: 400, body: { field: 'range' } });
  t.equal((await request('GET', '/v1/statistics', { token: null })).status, 401);
});

await t.test('percentiles are close, buckets are exact, and old ones go', async (t) => {
  const { db } = await offlineApp(t);
  const now = 1000 * DAY + 30_000;
  const observe = (...values) => db.sql('INSERT INTO observations VALUES (?, ?, ?)').run(...values);
  observe(now - 31 * DAY, 'failed', 0);
  observe(now - 2 * DAY, 'timed_out', 0);
  observe(now - 30_001, 'completed', 0);
  observe(now - 30_001, 'start', -5);
  for (let latency = 10; latency <= 10_000; latency += 10) observe(now, 'start', latency);

  const [before, last] = statisticsOf(db, '1h', now).buckets.slice(-2);
  t.match(before, { at: now - 90_000, outcomes: { ...NOTHING, completed: 1 }, start_p50_ms: 1 });
  t.equal(last.starts, 1000);
  t.ok(Math.abs(last.start_p50_ms / 5000 - 1) < 0.052);
  t.ok(Math.abs(last.start_p95_ms / 9500 - 1) < 0.052);
  t.same(statisticsOf(db, '24h', now).total.outcomes, { ...NOTHING, completed: 1 });
  t.same(statisticsOf(db, '30d', now).total.outcomes, { ...NOTHING, completed: 1, timed_out: 1 });
  t.same(db.sql("SELECT * FROM statistics WHERE measure = 'failed'").all(), []);
});
