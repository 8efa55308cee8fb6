import t from 'tap';

import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

const { db, runs, request, dispatch } = await offlineApp(t);
const SECRET = 'do-not-echo-this';
const raw = (changes) => ({ ...fixture('raw'), ...changes });
const stock = (changes) => ({ run: { ...fixture('stock').run, ...changes } });
const cancel = (body) => request('POST', '/oz/cancel', { body });
const show = async (id) => (await request('GET', `/v1/runs/${id}`)).body;
const sidecar = (changes) => ({ image: 'agent', mount_path: '/agent', ...changes });

const REFUSED = [
  [raw({ run_id: undefined }), 'run_id', /is required/],
  [raw({ run_id: `a\n${SECRET}` }), 'run_id'],
  [raw({ version: 2 }), 'version'],
  [raw({ base_args: SECRET }), 'base_args', /must be an array/],
  [raw({ base_args: ['agent', `${SECRET}\0`] }), 'base_args[1]', /NUL/],
  [raw({ env: { KEY: [SECRET] } }), 'env.KEY', /must be a string/],
  [raw({ env: { [`KEY=${SECRET}`]: '' } }), 'env.KEY…', /no = or NUL/],
  [raw({ env: { [`KEY=${SECRET}`]: 1 } }), 'env.KEY=…'],
  [raw({ env: { KEY: '€'.repeat(43_690) } }), 'env.KEY', /128 KiB/],
  [
    raw({ env: Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`K${n}`, 'x'.repeat(1000)])) }),
    /^env\.K\d+$/,
    /1 MiB/,
  ],
  [raw({ docker_image: `Bad ${SECRET}` }), 'docker_image', /image reference/],
  [raw({ server_root_url: `https://user:${SECRET}@warp.example` }), 'server_root_url'],
  [raw({ sidecars: [sidecar({ mount_path: 'agent' })] }), 'sidecars[0].mount_path', /absolute/],
  [raw({ sidecars: [sidecar(), sidecar({ mount_path: '/agent/' })] }), 'sidecars[1].mount_path', /another sidecar/],
  [raw({ sidecars: [sidecar({ read_write: SECRET })] }), 'sidecars[0].read_write'],
  [
    raw({ sidecars: Array.from({ length: 17 }, (_, n) => sidecar({ mount_path: `/${n}` })) }),
    'sidecars',
    /16 sidecars/,
  ],
  [raw({ instance_shape: { memory_gb: -1 } }), 'instance_shape.memory_gb'],
  [stock({ command: undefined }), 'run.command', /is required/],
  [stock({ env: { KEY: 7 } }), 'run.env.KEY'],
  [stock({ mounts: [{ image: 'agent' }] }), 'run.mounts[0].path', /is required/],
  [stock({ mounts: [{ image: '', path: '/agent' }] }), 'run.mounts[0].image'],
  [{ run: SECRET }, 'run', /must be an object/],
  [`{"env": {"KEY": "${SECRET}" oops`, undefined, /not valid JSON/],
  [Buffer.from([0x22, 0xff, 0x22]), undefined, /not UTF-8/],
  [[], undefined, /must be an object/],
  ['', undefined, /must be an object/],
];

await t.test('a bad body gets a 400 that names the field of the shape that was meant, and no value', async (t) => {
  for (const [body, field, detail = /./] of REFUSED) {
    const response = await dispatch(body);
    t.match(
      response,
      { status: 400, headers: { 'content-type': /^application\/problem\+json/ }, body: { detail } },
      String(field),
    );
    t[field instanceof RegExp ? 'match' : 'equal'](response.body.field, field);
    t.notMatch(response.text, SECRET);
  }
  t.match(await dispatch(raw({ task: { title: 'x'.repeat(2 ** 23) } })), { status: 413, body: { detail: /8 MiB/ } });
  t.equal(runs.executions.count('queued'), 0);
});

await t.test("what Go and Python leave empty is accepted, and so is what we don't know", async (t) => {
  const empty = {
    execution_id: '',
    docker_image: '',
    env: null,
    sidecars: null,
    task: null,
    worker_id: '',
    novelty: { a: 1 },
  };
  t.equal((await dispatch(raw({ run_id: 'task-1', ...empty }))).status, 202);
  t.hasStrict(await show('task-1'), { title: '', worker_id: null, images: [{ image: 'ubuntu:22.04' }] });
  t.equal(
    (await dispatch(stock({ run_id: 'task-2', env: null, mounts: [], metadata: { payload_version: null } }))).status,
    202,
  );
  t.equal(
    (await dispatch(`\ufeff${JSON.stringify(raw({ run_id: 'task 3/?' })).replace('TASK_ID', '__proto__')}\r\n`)).status,
    202,
  );
  t.equal((await show(encodeURIComponent('task 3/?'))).env_names[0], '__proto__');
});

await t.test('a repeat gets 200, also at the same instant, and the first body stands', async (t) => {
  const bodies = ['first', 'second', 'third'].map((title) => raw({ run_id: 'repeat', task: { title } }));
  t.strictSame(
    (await Promise.all(bodies.map(dispatch))).map(({ status }) => status),
    [202, 200, 200],
  );
  t.strictSame(
    (await show('repeat')).executions.map(({ title }) => title),
    ['first'],
  );
});

await t.test('a prompt of any length is masked, and a repeat does not replace it', async (t) => {
  const send = (run_id, prompt) =>
    dispatch(raw({ run_id, env: { KEY: SECRET }, task: { task_definition: { prompt } } }));
  const promptOf = async (id) => (await request('GET', `/v1/runs/${id}/prompt`)).body.prompt;
  const long = 'Fix "it".\n'.repeat(10_000);
  for (const [id, text] of Object.entries({ short: 'Fix "it".\n€\n', long })) {
    await send(id, `${text}${SECRET}`);
    await send(id, `${long}again`);
    t.equal(await promptOf(id), `${text}***`, id);
  }
  t.notMatch(db.sql('SELECT masked FROM prompts').pluck().all().join(), SECRET);
});

await t.test('a long prompt is kept even if its run is over at once', async (t) => {
  const idle = await offlineApp(t);
  const { events, executions, secretStore } = idle.runs;
  events.subscribeToCommits(({ key }) => secretStore.erase(executions.get(key)));
  const prompt = 'Fix it.\n'.repeat(10_000);
  await idle.dispatch(raw({ run_id: 'brief', task: { task_definition: { prompt } } }));
  t.equal((await idle.request('GET', '/v1/runs/brief/prompt')).body.prompt, prompt);
});

await t.test('a prompt that version 0.1 encrypted with the secrets is masked and kept after an upgrade', async (t) => {
  const { db, dispatch, foundation, request, runs } = await offlineApp(t, { environment: [{ name: 'A', value: 'b' }] });
  const { executions, secretStore } = runs;
  const changes = {
    untouched: () => undefined,
    launched: (execution) => secretStore.recordLaunch(execution, secretStore.find(execution.key)),
    erased: (execution) => secretStore.erase(execution),
  };
  for (const [run_id, change] of Object.entries(changes)) {
    await dispatch(raw({ run_id, env: { KEY: SECRET } }));
    const execution = executions.find(run_id);
    const secrets = secretStore.find(execution.key);
    const sealed = foundation.cipher.encrypt(`${JSON.stringify(secrets)}\nUse ${SECRET}.\nThen stop.`);
    db.sql('UPDATE secrets SET sealed = ? WHERE key = ?').run(sealed, execution.key);
    db.sql('DELETE FROM prompts WHERE key = ?').run(execution.key);

    t.strictSame(secretStore.find(execution.key), secrets, 'its secrets still open');
    change(execution);
    t.equal((await request('GET', `/v1/runs/${run_id}/prompt`)).body.prompt, 'Use ***.\nThen stop.', run_id);
  }
});

await t.test('a title is masked before it is cut, however long it is', async (t) => {
  const secret = `${SECRET}-${'0123456789'.repeat(5000)}`;
  await dispatch(raw({ run_id: 'titled', env: { KEY: secret }, task: { title: `${secret} `.repeat(4) } }));
  t.equal((await show('titled')).title, '*** '.repeat(4));
});

await t.test('with an empty execution_id, a dispatch is a repeat only before reporting', async (t) => {
  const body = raw({ run_id: 'unnamed', execution_id: '' });
  t.strictSame([(await dispatch(body)).status, (await dispatch(body)).status], [202, 200]);
  t.hasStrict((await cancel({ run_id: 'unnamed', execution_id: '' })).body, { state: 'reporting' });
  t.equal((await dispatch(body)).status, 202);
  t.strictSame(
    (await show('unnamed')).executions.map(({ state }) => state),
    ['reporting', 'queued'],
  );
});

await t.test('a cancel that overtakes its dispatch is remembered', async (t) => {
  t.hasStrict(await cancel({ run_id: 'overtaken', execution_id: '2' }), { status: 202, body: { state: null } });
  t.equal((await dispatch(raw({ run_id: 'overtaken', execution_id: '1' }))).body.state, 'queued');
  t.hasStrict(await dispatch(raw({ run_id: 'overtaken', execution_id: '2' })), {
    status: 202,
    body: { state: 'reporting' },
  });

  for (const run_id of ['once', 'late']) await cancel({ run_id, execution_id: '' });
  t.equal((await dispatch(raw({ run_id: 'once', execution_id: '1' }))).body.state, 'reporting');
  t.equal((await dispatch(raw({ run_id: 'once', execution_id: '2' }))).body.state, 'queued', 'with an empty id, once');
  db.sql('UPDATE early_cancels SET expires_at = expires_at - 60001').run();
  t.equal((await dispatch(raw({ run_id: 'late' }))).body.state, 'queued', 'and for a minute');
});

await t.test('the answer waits for the fsync', async (t) => {
  const order = [];
  const { durable } = db;
  db.durable = () =>
    durable
      .call(db)
      .then(() => new Promise((resolve) => setTimeout(resolve, 50)))
      .then(() => order.push('synced'));
  await dispatch(raw({ run_id: 'synced' })).then(() => order.push('answered'));
  db.durable = durable;
  t.strictSame(order, ['synced', 'answered']);
});

await t.test('a full queue is refused by name, and a repeat is still answered', async (t) => {
  db.sql("UPDATE tallies SET count = 100000 WHERE state = 'queued'").run();
  t.match(await dispatch(raw({ run_id: 'one-too-many' })), { status: 503, body: { detail: /100,000/ } });
  t.equal((await dispatch(raw({ run_id: 'repeat' }))).status, 200);
});

await t.test('allowed_images covers sidecars too', async (t) => {
  const strict = await offlineApp(t, { allowed_images: ['ubuntu', 'warpdotdev/warp-agent'] });
  t.hasStrict(await strict.dispatch(raw()), { status: 400, body: { field: 'sidecars[1].image' } });
  t.equal((await strict.dispatch(raw({ sidecars: fixture('raw').sidecars.slice(0, 1) }))).status, 202);
});
