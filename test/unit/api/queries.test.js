import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

const tokens = ['dispatch', 'metrics', 'read', 'admin'].map((scope) => ({
  name: `the-${scope}`,
  scope,
  token: `${scope}-token`,
}));
const { app, db, runs, request, dispatch } = await offlineApp(t, { tokens });
const get = async (path) => (await request('GET', path)).body;
const ids = async (query) => (await get(`/v1/runs?${query}`)).runs.map(({ run_id }) => run_id).join(' ');
const send = (run_id, title, more) =>
  dispatch({ ...fixture('raw'), run_id, task: { title, owner: { Type: 'USER', Id: run_id.length } }, ...more });
const finish = (id, outcome) =>
  runs.executions.update(runs.executions.find(id), { state: 'finished', outcome }, { type: 'finished' });

await send('a', 'Fix the "flaky" checkout test', { worker_id: 'east' });
await send('bb', 'Überprüfung: 100% done');
await send('bc', 'fix login', { worker_id: 'east' });
await send('d', 'Superseded');
await send('d', 'Follow-up', { execution_id: '43' });
finish('a', 'failed');
db.sql("UPDATE executions SET accepted_at = accepted_at - 7200000 WHERE run_id = 'a'").run();

await t.test('each filter selects runs by their latest execution, newest first', async (t) => {
  const hourAgo = new Date(Date.now() - 3_600_000).toISOString();
  const expected = {
    '': 'd bc bb a',
    'state=queued': 'd bc bb',
    'state=reporting': '',
    'outcome=failed': 'a',
    'outcome=cancelled': '',
    'verdict=passed': '',
    'worker_id=east': 'bc a',
    'worker_id=east&state=finished': 'a',
    'owner=user:2': 'bc bb',
    'since=1h': 'd bc bb',
    [`since=${hourAgo.replace('Z', '+00:00')}`]: 'd bc bb',
    'since=2999-01-01': '',
    'q=FIX': 'bc a',
    'q=fix&state=queued': 'bc',
    'q=bc': 'bc',
    'q=heckou': 'a',
    'q=überp': 'bb',
    'q=%22flaky%22': 'a',
    'q=%25': 'bb',
    'q=fix%20OR%20done': '',
    'q=Superseded': '',
  };
  for (const [query, runs] of Object.entries(expected)) t.equal(await ids(query), runs, query);
});

await t.test('a cursor pages through, whatever arrives meanwhile', async (t) => {
  const first = await get('/v1/runs?limit=3');
  await send('e', 'Newer');
  t.hasStrict(await get(`/v1/runs?limit=3&cursor=${first.next_cursor}`), {
    runs: [{ run_id: 'a' }],
    next_cursor: null,
  });
  t.strictSame(
    first.runs.map(({ queue_position }) => queue_position),
    [3, 2, 1],
  );
  t.equal(await ids(`q=fix&cursor=${(await get('/v1/runs?q=fix&limit=1')).next_cursor}`), 'a');
});

await t.test('a bad or misspelt parameter is refused by name', async (t) => {
  for (const query of ['state=done', 'limit=0', 'limit=many', 'since=yesterday', 'cursor=x', 'stat=queued']) {
    t.hasStrict(await get(`/v1/runs?${query}`), { status: 400, field: query.split('=')[0] }, query);
  }
  t.hasStrict(await get('/v1/runs/a?wait=30'), { status: 400, field: 'wait' });
  t.hasStrict(await get('/v1/runs/nobody'), { status: 404, field: 'run_id' });
  t.hasStrict(await get('/v1/runs/a?execution_id=7'), { status: 404, field: 'execution_id' });
  t.hasStrict(await get('/v1/runs/%E0%A4%A'), { status: 400 });
});

await t.test('wait holds the reply until the run is finished, or the time is up', async (t) => {
  t.equal((await get('/v1/runs/bb?wait=20ms')).state, 'queued');
  const waiting = get('/v1/runs/bb?wait=1m');
  await sleep(50);
  finish('bb', 'completed');
  t.equal((await waiting).outcome, 'completed');
});

await t.test('a secret quoted in the title, prompt or metadata is masked', async (t) => {
  const { env } = fixture('raw');
  const task = { title: `Use ${env.WARP_API_KEY}`, task_definition: { prompt: 'With example-mcp-secret' } };
  await send('quoting', '', { task, env: { ...env, WARP_METADATA_NOTE: env.GITHUB_ACCESS_TOKEN } });
  t.hasStrict(await get('/v1/runs/quoting'), { title: 'Use ***', metadata: { note: '***' } });
  t.strictSame(await get('/v1/runs/quoting/prompt'), { prompt: 'With ***' });
  runs.secretStore.erase(runs.executions.find('quoting'));
  t.strictSame(
    await get('/v1/runs/quoting/prompt'),
    { prompt: 'With ***' },
    'and stays so after the secrets are erased',
  );
});

await t.test('each scope opens its own routes and no others, and a write records the name', async (t) => {
  const routes = [
    ['POST', '/oz/cancel', ['dispatch', 'admin'], { run_id: 'e' }],
    ['GET', '/metrics', ['metrics', 'read', 'admin']],
    ['GET', '/v1/runs/a/logs', ['read', 'admin']],
    ['DELETE', '/v1/drain', ['admin']],
  ];
  for (const [method, path, scopes, body] of routes) {
    for (const { scope, token } of tokens) {
      const { status } = await request(method, path, { token, body });
      t.equal(status < 300 ? 'open' : status, scopes.includes(scope) ? 'open' : 403, `${scope} on ${path}`);
    }
    for (const token of [null, 'wrong']) t.equal((await request(method, path, { token, body })).status, 401);
  }
  t.equal((await request('GET', '/healthz', { token: null })).status, 200);
  t.match(await request('GET', '/readyz', { token: null }), { status: 503, body: { detail: /engine/ } });
  t.equal(
    (await get('/v1/runs/e/events')).events.find(({ type }) => type === 'stop_requested').detail.by,
    'the-dispatch',
  );
});

await t.test('the event stream is live, and resumes with nothing lost or doubled', async (t) => {
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const follow = async (headers, act, count) => {
    const response = await fetch(`${url}/v1/events`, { headers: { authorization: 'Bearer admin', ...headers } });
    await act();
    let text = '';
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      const events = [...(text += chunk).matchAll(/^data: (.*)\n/gm)].map(([, data]) => JSON.parse(data));
      if (events.length >= count) return events;
    }
  };
  const [live] = await follow({}, () => send('live', ''), 1);
  t.hasStrict(live, { run_id: 'live', type: 'accepted', state: 'queued' });
  await send('missed', '');
  const resumed = await follow({ 'last-event-id': live.id }, () => send('later', ''), 2);
  t.strictSame(
    resumed.map(({ run_id }) => run_id),
    ['missed', 'later'],
  );
});

await t.test('metrics count what happened', async (t) => {
  const { text } = await request('GET', '/metrics');
  t.match(text, `\noz_runtime_queue_depth ${(await get('/v1/status')).queued}\n`);
  t.match(text, '\noz_runtime_outcomes_total{outcome="cancelled"} 2\n');
  t.match(text, '\noz_runtime_reports_owed 2\n');
  const names = [...text.matchAll(/^# TYPE (oz_runtime_\w+)/gm)].map(([, name]) => name);
  const page = readFileSync(new URL('../../../docs/metrics.md', import.meta.url), 'utf8');
  t.strictSame(
    names.filter((name) => !page.includes(`\`${name}\``)),
    [],
    'and each is in the docs',
  );
});

const committed = readFileSync(new URL('../../../openapi.yaml', import.meta.url), 'utf8');
t.equal(
  (await request('GET', '/openapi.yaml')).text,
  committed,
  'openapi.yaml is current; if not, run `npm run openapi`',
);
