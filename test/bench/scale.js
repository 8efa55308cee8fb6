import { Agent } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Database } from '#src/db/database.js';
import { Meta } from '#src/db/meta.js';
import { History } from '#src/runs/store/history.js';
import { eventually } from '../support/eventually.js';
import { Harness } from '../support/harness.js';
import { hammer } from './hammer.js';
import { newImages, payloadFor } from './inputs.js';
import { cpuOf, interleave, median, memoryOf, quiet, scaled, send, timed } from './measure.js';
import { DEFAULT_SETTINGS } from './sides.js';

const DAY = 86_400_000;
const STORED = scaled(1_000_000, 2000);
const QUEUED = scaled(50_000, 100);
const IDLE_AGENTS = scaled(300, 3);

/** A server whose history is `count` varied copies of one real execution, over twenty days. */
async function withHistory(count) {
  const h = await Harness.start(undefined);
  const { run_id } = await h.run({ script: 'echo done' });
  await h.stop();
  const db = new Database(join(h.settings.data_dir, 'runtime.db'));
  const at = `${Date.now() - 20 * DAY} + n * ${Math.floor((20 * DAY) / count)}`;
  db.sql('PRAGMA cache_size = -1000000').run();
  db.transaction(() => {
    db.sql(`UPDATE executions SET accepted_at = ${Date.now() - 21 * DAY}`).run();
    db.sql(
      `WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ${count - 1})
       INSERT INTO executions (run_id, execution_id, state, outcome, title, worker_id, owner, spec, images, exit_code,
         report_state, accepted_at, starting_at, running_at, reporting_at, finished_at)
       SELECT printf('%s-0000-4000-8000-%012d', lower(hex(randomblob(4))), n), '1', 'finished',
         CASE WHEN n % 10 = 0 THEN 'failed' ELSE 'completed' END,
         printf('%s the %s, ticket %d', CASE n % 3 WHEN 0 THEN 'Fix' WHEN 1 THEN 'Review' ELSE 'Document' END,
           CASE n % 7 WHEN 0 THEN 'checkout test' WHEN 1 THEN 'login page' ELSE 'billing service' END, n * 7919 % 10000019),
         'worker-' || (n % 11), 'team:' || (n % 13), spec, images, 0, 'sent', ${at}, ${at}, ${at}, ${at}, ${at}
       FROM copies, executions WHERE key = 1`,
    ).run();
    db.sql(
      "INSERT INTO events (key, at, type, state, detail) SELECT key, accepted_at, 'finished', state, '{}' FROM executions WHERE key > 1",
    ).run();
    const index = new History({ db, meta: new Meta(db) });
    while (index.indexTitles());
  });
  db.close();
  await h.boot();
  return Object.assign(h, { run_id });
}

export async function history(record) {
  const servers = { few: await withHistory(1000), many: await withHistory(STORED) };
  const agent = new Agent({ keepAlive: true });
  const compare = async (what, take, rounds) => {
    const { few, many } = await interleave(
      { few: () => take(servers.few), many: () => take(servers.many) },
      rounds,
      Math.floor(rounds / 5),
    );
    record({
      what: `${what}, with ${STORED.toLocaleString('en')} stored`,
      unit: ' ms',
      ours: median(many),
      against: 'with 1,000',
      theirs: median(few),
      must: 0.5,
    });
  };
  const filters = [
    'state=finished',
    'state=running',
    'outcome=failed',
    'verdict=blocked',
    'worker_id=worker-3',
    'owner=team:5',
    'owner=team:5&outcome=failed',
    'since=10d',
    'cursor=500',
    'q=checkout',
    'q=ticket 7919',
    'q=absent',
    'q=RUN',
  ];
  await quiet();
  for (const path of ['/v1/runs/RUN', '/v1/status', '/v1/runs', ...filters.map((filter) => `/v1/runs?${filter}`)]) {
    // A page of 5, so that both histories can fill it.
    const url = (h) => h.url + path.replace('RUN', h.run_id) + (path.includes('?') ? '&limit=5' : '');
    await compare(
      `\`${path.replace('/v1/runs?', '?')}\``,
      (h) => timed(() => send(url(h), undefined, agent)),
      scaled(200, 5),
    );
  }
  await compare('Start-up', (h) => h.stop().then(() => timed(() => h.boot())), scaled(5, 1));
  await Promise.all([servers.few.close(), servers.many.close()]);
}

export async function backlog(record) {
  const images = await newImages();
  const measure = async (queued) => {
    const h = await Harness.start(undefined, { max_runs: 1 });
    await h.request('PUT', '/v1/drain');
    const payload = () => payloadFor(h.warp, images);
    const head = Array.from({ length: 12 }, payload);
    for (const { body } of head) await send(`${h.url}/oz/dispatch`, body);
    if (queued > 0) await hammer(`${h.url}/oz/dispatch`, payload(), 120_000, queued);
    // A new process, so that neither side has warmer code.
    await h.restart('SIGTERM');
    await sleep(scaled(6000, 0));
    await quiet();
    const accepts = [];
    for (const { body } of Array.from({ length: 200 }, payload))
      accepts.push(await timed(() => send(`${h.url}/oz/dispatch`, body)));

    await h.request('DELETE', '/v1/drain');
    const starts = [];
    for (const { id } of head) starts.push((await h.warp.until('started', id)).at);
    await h.request('PUT', '/v1/drain');
    await eventually('nothing runs', async () =>
      (({ starting, running }) => starting + running === 0)(await h.get('/v1/status')),
    );
    await h.close();
    return { accept: median(accepts), launch: median(starts.slice(2).map((at, index) => at - starts[index + 1])) };
  };
  const [none, full] = [await measure(0), await measure(QUEUED)];
  const queued = `with ${QUEUED.toLocaleString('en')} queued`;
  const row = { unit: ' ms', against: 'with a short queue', must: 0.5 };
  record({ what: `One accept, ${queued}`, ours: full.accept, theirs: none.accept, ...row });
  record({ what: `One launch to the next, ${queued}`, ours: full.launch, theirs: none.launch, ...row });
}

export async function idle(record) {
  const unused = await Harness.start(undefined, DEFAULT_SETTINGS);
  const h = await Harness.start(undefined, { max_runs: IDLE_AGENTS });
  const { pid } = h.server.child;
  const startSome = (count, script) => Promise.all(Array.from({ length: count }, () => h.dispatch({ script })));
  for (const id of await startSome(5, 'seq 100')) await h.finished(id);
  await sleep(scaled(45_000, 0));
  const before = memoryOf(pid);
  // By now V8 has given back the memory that the start took.
  record({ what: 'Memory of an idle server', unit: ' MB', ours: memoryOf(unused.server.child.pid), limit: 100 });
  record({ what: 'The same after five runs', unit: ' MB', ours: before });
  await unused.close();
  for (const id of await startSome(IDLE_AGENTS, 'seq 100; idle')) await h.warp.until('started', id, 1, 900_000);
  await sleep(scaled(10_000, 0));

  // A whole minute, so that Warp is asked about each agent once.
  const cpu = cpuOf(pid);
  const elapsed = await timed(() => sleep(scaled(60_000, 1000)));
  record({
    what: `CPU with ${IDLE_AGENTS} idle agents`,
    unit: '% of a core',
    ours: ((cpuOf(pid) - cpu) / elapsed) * 100,
    limit: 2,
  });
  record({
    what: `Memory for each of ${IDLE_AGENTS} running agents`,
    unit: ' MB',
    ours: (memoryOf(pid) - before) / IDLE_AGENTS,
    limit: 0.5,
  });
  await h.close();
}
