import { join } from 'node:path';
import t from 'tap';
import { DATABASE_FILE } from '#src/db/data-folder.js';
import { Database } from '#src/db/database.js';
import { RANGES } from '#src/runs/store/statistics.js';
import { Harness } from '../../support/harness.js';
import { inspect, launch, region, sees, signedIn } from './browser.js';

const COUNT = 1_000_000;
const SPAN_MS = 29 * 86_400_000;

/** Takes a million executions through their states, with start latencies from 10 ms to about a minute. */
function fill(db) {
  const spec = JSON.stringify({ image: 'task', sidecars: [], env_names: [], metadata: {} });
  db.sql(
    `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${COUNT})
     INSERT INTO executions (run_id, execution_id, title, spec, accepted_at)
     SELECT format('%08d', n), '1', 'Task', ?, ? + CAST((n + 3000 * sin(n / 5500.0)) * ${SPAN_MS / COUNT} AS INTEGER) FROM numbers`,
  ).run(spec, BigInt(Date.now() - SPAN_MS - 3 * 3_600_000));
  const started =
    'accepted_at + CAST(10 * exp(pow(key * 7919 % 1000 / 1000.0, 4) * (7.7 + sin(key / 40000.0))) AS INTEGER)';
  db.sql(
    `UPDATE executions SET state = 'finished', report_state = 'sent', running_at = ${started},
     reporting_at = accepted_at + 90000, finished_at = accepted_at + 90100,
     outcome = CASE WHEN key % 10 = 0 THEN 'failed' WHEN key % 25 = 1 THEN 'cancelled' WHEN key % 50 = 2 THEN 'timed_out' ELSE 'completed' END`,
  ).run();
}

await t.test('the charts count a million executions without reading them', async (t) => {
  const oz = await Harness.start(t);
  await oz.stop();
  const db = new Database(join(oz.settings.data_dir, DATABASE_FILE));
  fill(db);
  t.ok(db.sql('SELECT count(*) AS rows FROM statistics').get().rows < 25_000, 'the rollup stays small');
  db.close();
  await oz.boot();

  const page = await signedIn(t, await launch(t), `${oz.url}/?range=30d`);
  await sees(
    region(page, 'Outcomes'),
    /Completed\s*840,000\s*Failed\s*100,000\s*Timed out\s*20,000\s*Cancelled\s*40,000/,
  );
  await inspect(t, page, 'overview-busy');
  for (const range of RANGES) {
    const times = [];
    while (times.length < 21) {
      const start = performance.now();
      await oz.get(`/v1/statistics?range=${range}`);
      times.push(performance.now() - start);
    }
    t.comment(`${range}: median ${times.sort((a, b) => a - b)[10].toFixed(1)} ms`);
  }
});
