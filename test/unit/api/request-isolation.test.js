import t from 'tap';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

// One request's failure is never another's.

const raw = (run_id, changes) => ({ ...fixture('raw'), run_id, ...changes });
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
/** A dispatch whose deepest value, in `mcp_servers`, lies at this level of the body. */
const nestedDispatch = (runId, depth) =>
  JSON.stringify(raw(runId, { task: { agent_config_snapshot: { mcp_servers: { deep: 'HERE' } } } })).replace(
    '"HERE"',
    nested(depth - 4),
  );

/** Sends one body in the middle of twenty good dispatches, asserts that those are accepted, and gives its answer. */
async function amongOthers(t, { dispatch, runs }, body) {
  const good = Array.from({ length: 20 }, (_, index) => raw(`good-${index}`));
  const answers = await Promise.all(good.toSpliced(10, 0, body).map(dispatch));
  const [answer] = answers.splice(10, 1);
  t.strictSame(new Set(answers.map(({ status }) => status)), new Set([202]));
  t.equal(runs.executions.count('queued'), good.length);
  return answer;
}

await t.test('a dispatch that is nested too deeply is refused alone, and the limit is named', async (t) => {
  const answer = await amongOthers(t, await offlineApp(t), nestedDispatch('deep', 20_000));
  t.match(answer, { status: 400, body: { detail: /limit of 128 levels/ } });
});

await t.test('the limit is exact, holds on every route, and counts nothing inside a string', async (t) => {
  const { dispatch, request } = await offlineApp(t);
  t.equal((await dispatch(nestedDispatch('at', 128))).status, 202);
  t.equal((await dispatch(nestedDispatch('over', 129))).status, 400);
  const text = { task: { title: `\\"${'{['.repeat(200)}\\` }, env: { JSON: nested(20_000) } };
  t.equal((await dispatch(raw('text', text))).status, 202);
  t.equal((await dispatch(raw('wide', { unknown: Array(1000).fill([{}]) }))).status, 202);
  for (const path of ['/oz/cancel', '/v1/library', '/v1/validate/contracts', '/v1/presets/verifiers/deep']) {
    const body = `{"ends in a backslash\\\\": ${nested(2_000_000)}}`;
    t.match(await request('POST', path, { body }), { status: 400, body: { detail: /128 levels/ } }, path);
  }
});

await t.test('a prompt that does not fit is refused alone, and nothing of its run is kept', async (t) => {
  const app = await offlineApp(t);
  const { db, dispatch, request } = app;
  const prompt = 'Fix it.\n'.repeat(600_000);
  const body = raw('long', { task: { task_definition: { prompt } } });
  const limitPages = (count) => db.sql(`PRAGMA max_page_count = ${count}`).get();
  limitPages(db.sql('PRAGMA page_count').get().page_count + 256);
  t.equal((await amongOthers(t, app, body)).status, 507);
  t.equal((await request('GET', '/v1/runs/long')).status, 404);

  limitPages(2 ** 30);
  t.equal((await dispatch(body)).status, 202);
  t.ok((await request('GET', '/v1/runs/long/prompt')).body.prompt === prompt, 'the retry stores all of it');
});
