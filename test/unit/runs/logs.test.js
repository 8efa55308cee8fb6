import t from 'tap';
import { applyRetention } from '#src/runs/store/retention.js';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

const { db, runs, request, dispatch } = await offlineApp(t, { log_limit: '8KiB' });
const lines = (from, to) => Array.from({ length: to - from }, (_, index) => `line ${from + index} €\n`).join('');

async function logged(run_id, ...batches) {
  await dispatch({ ...fixture('raw'), run_id });
  const execution = runs.executions.find(run_id);
  for (const batch of batches) runs.logs.append(execution.key, Buffer.from(batch), Buffer.alloc(0));
  return execution;
}
const read = async (id, query = '', headers) =>
  (await request('GET', `/v1/runs/${id}/logs?${query}`, { headers })).text;
const finish = (execution) => runs.executions.update(execution, { state: 'finished' }, { type: 'finished' });

await t.test('a log over the cap keeps whole lines of its head and tail, and says what was dropped', async (t) => {
  const all = lines(0, 5000);
  const { key } = await logged('long', lines(0, 7), lines(7, 3000), lines(3000, 4990), lines(4990, 5000));
  const [head, dropped, tail] = (await read('long')).split(/\[oz-runtime: (\d+) bytes of output were dropped.*\n/);
  t.ok(all.startsWith(head) && head.endsWith('\n') && Buffer.byteLength(head) > 3000);
  t.ok(all.endsWith(tail) && tail.startsWith('line ') && Buffer.byteLength(tail) > 3000);
  t.equal(Buffer.byteLength(head + tail) + Number(dropped), Buffer.byteLength(all));
  t.ok(runs.logs.state(key).stored <= 8192);
});

await t.test('tail counts lines across chunks', async (t) => {
  await logged('tail', lines(0, 3), lines(3, 4), 'unfinished');
  const all = [...lines(0, 4).split(/(?<=\n)/), 'unfinished'];
  for (const count of [1, 2, 3, 5, 99]) t.equal(await read('tail', `tail=${count}`), all.slice(-count).join(''));
  t.equal(await read('tail', 'tail=0'), '');
  t.equal(await read('long', 'tail=2'), lines(4998, 5000));
});

await t.test('follow ends when the execution is finished', async (t) => {
  const execution = await logged('live', 'one\n');
  const following = read('live', 'follow=true');
  await new Promise((resolve) => setTimeout(resolve, 50));
  runs.logs.append(execution.key, Buffer.from('two\n'), Buffer.alloc(0));
  finish(execution);
  t.equal(await following, 'one\ntwo\n');
});

await t.test('events resume after any id, and text cannot forge a field', async (t) => {
  finish(await logged('events', 'one\rid: 0-0\n', 'two\n'));
  const accept = 'text/event-stream';
  const [first, ...rest] = (await read('events', '', { accept })).split(/(?<=\n\n)/);
  t.match(first, /^id: \d+-12\ndata: {"text":"one\\rid: 0-0\\n"}\n\n$/);
  t.equal(rest.at(-1), 'event: end\ndata: {}\n\n');
  t.equal(await read('events', '', { accept, 'last-event-id': /\d+-12/.exec(first)[0] }), rest.join(''));
  t.match(await read('events', '', { accept, 'last-event-id': '1-0' }), /must be the id of an event from this run/);
});

await t.test('retention drops finished logs over the total, then old executions, and nothing unfinished', async (t) => {
  const apply = (settings) => applyRetention({ db, logs: runs.logs, settings }, new AbortController().signal);
  await apply({ retention: Infinity, log_total_limit: 1 });
  t.match(await read('live'), /^\[oz-runtime: 8 bytes of output were dropped/);
  t.match(await read('tail'), /^line 0/);

  await apply({ retention: -1000, log_total_limit: Infinity });
  t.strictSame(
    (await request('GET', '/v1/runs')).body.runs.map(({ run_id }) => run_id),
    ['tail', 'long'],
  );
  const count = (table) => db.sql(`SELECT count(DISTINCT key) AS count FROM ${table}`).get().count;
  t.strictSame(['events', 'logs', 'log_chunks', 'secrets'].map(count), [2, 2, 2, 2]);
  t.equal(runs.logs.totalBytes(), db.sql('SELECT sum(length(bytes)) AS sum FROM log_chunks').get().sum);
});
