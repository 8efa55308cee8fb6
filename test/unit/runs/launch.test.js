import t from 'tap';
import { eventually } from '../../support/eventually.js';
import { holdCalls } from '../../support/hold-calls.js';
import { AWAIT_ORDER, InProcessServer } from '../../support/in-process-server.js';
import { contentsOf } from '../../support/leaks.js';
import { refusal } from '../../support/memory-engine.js';

const h = await InProcessServer.start({
  max_runs: 2,
  idle_on_complete: '90s',
  environment: [{ name: 'FROM_OPERATOR', value: 'for every run' }],
});
const { engine, warp } = h;
t.afterEach(() => (engine.intercept = () => undefined));

const signals = (id) => warp.received('signal', id).map(({ body }) => body);
const agentCreates = () => engine.asked('sandboxes.create').filter(([, shape]) => shape.role === 'agent');

/** Runs an agent that sends Warp the values of some shell words, and gives those values. */
async function seenByAgent(words, { args = [], ...options } = {}) {
  const payload = h.payload({ script: `post stand-in/result "$(printf '%s\\036' ${words})"`, ...options });
  payload.base_args.push(...args);
  await h.finished(await h.send(payload));
  return warp.received('result', payload.run_id)[0].body.split('\x1e').slice(0, -1);
}

await t.test('a dispatch runs once, in a sandbox of its shape that is removed afterwards', async (t) => {
  const payload = h.payload({ script: 'echo "key: $WARP_API_KEY"', extra: { instance_shape: { memory_gb: 1 } } });
  const id = await h.send(payload);
  const run = await h.finished(id);

  t.hasStrict(run, { outcome: 'completed', exit_code: 0, failure: null });
  t.match(warp.received('started', id), [{ apiKey: payload.env.WARP_API_KEY }]);
  t.equal(h.starts(id), 1);
  t.equal(await h.logs(id), 'key: ***\n');
  const [[, shape], ...others] = agentCreates();
  t.strictSame(others, []);
  t.hasStrict(shape, {
    image: { id: run.images[0].id },
    sidecars: [{ image: { id: run.images[1].id }, path: '/agent', writable: false }],
    memory: 2 ** 30,
  });
  t.notMatch(JSON.stringify(engine.calls), payload.env.WARP_API_KEY, 'the engine is never given a secret');
  await eventually('the sandbox is removed', () => engine.all('agent').length === 0);
});

await t.test("an agent gets its variables, the operator's and its arguments byte for byte", async (t) => {
  const value = `a 'b' "c" $d \`e\` \\ \n€\t%s`;
  const runId = crypto.randomUUID();
  const seen = await seenByAgent('"$VALUE" "$FROM_OPERATOR" "$OZ_RUN_ID" "$@"', {
    runId,
    env: { VALUE: value },
    args: ['--name', value, ''],
  });
  const fromWorker = ['agent', 'run', '--task-id', runId, '--sandboxed', '--server-root-url', warp.url];
  const args = [...fromWorker, '--name', value, '', '--idle-on-complete', '90s'];
  t.strictSame(seen, [value, 'for every run', runId, ...args]);
});

await t.test('idle_on_complete replaces the idle window, except in a run that skips its first turn', async (t) => {
  const [usual, waiting] = await Promise.all([
    seenByAgent('"$@"', { idleOnComplete: '10m' }),
    seenByAgent('"$@"', { idleOnComplete: '10m', args: ['--skip-initial-turn'] }),
  ]);
  t.strictSame(usual.slice(-3), [warp.url, '--idle-on-complete', '90s']);
  t.strictSame(waiting.slice(-4), [warp.url, '--idle-on-complete', '10m', '--skip-initial-turn']);
});

await t.test('a repeated dispatch starts nothing, while the agent runs or after it has finished', async (t) => {
  const payload = h.payload({ script: AWAIT_ORDER });
  const id = payload.run_id;
  const send = () => h.request('POST', '/oz/dispatch', { body: payload });
  const together = await Promise.all([send(), send()]);
  t.strictSame(together.map(({ status }) => status).sort(), [200, 202]);

  const sandbox = await h.sandboxOf(id);
  t.hasStrict(await send(), { status: 200, body: { state: 'running' } });
  await h.tell(sandbox, 'exit 0');
  await h.finished(id);
  t.hasStrict(await send(), { status: 200, body: { state: 'finished' } });
  t.equal((await h.show(id)).executions.length, 1);
  t.equal(h.starts(id), 1);
});

await t.test('runs beyond max_runs wait in order, and one that is cancelled there never starts', async (t) => {
  const [first, second] = await Promise.all([h.running(), h.running()]);
  const cancelled = await h.dispatch();
  const next = await h.dispatch({ script: AWAIT_ORDER });
  const last = await h.dispatch();
  t.hasStrict(await h.get('/v1/status'), { capacity: 2, running: 2, queued: 3 });
  t.hasStrict(await h.show(last), { state: 'queued', queue_position: 3 });

  await h.cancel(cancelled);
  t.hasStrict(await h.finished(cancelled), { outcome: 'cancelled', exit_code: null, running_at: null });
  t.strictSame(h.reports(cancelled), [{}]);

  await h.tell(first.sandbox, 'exit 0');
  const sandbox = await h.sandboxOf(next);
  t.hasStrict(await h.show(last), { state: 'queued', queue_position: 1 });
  await Promise.all([h.tell(second.sandbox, 'exit 0'), h.tell(sandbox, 'exit 0')]);
  await Promise.all([first.id, second.id, next, last].map((id) => h.finished(id)));
  t.strictSame(
    [cancelled, next, last].map((id) => h.starts(id)),
    [0, 1, 1],
  );
});

await t.test('a run that is cancelled while its sandbox is being made never starts', async (t) => {
  const hold = holdCalls(({ method, args }) => method === 'sandboxes.create' && args[1].role === 'agent');
  engine.intercept = hold.intercept;
  const id = await h.dispatch();
  const [name] = (await hold.reached).args;
  await h.cancel(id);
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', running_at: null });

  hold.release();
  await eventually('its sandbox is removed', () => engine.asked('sandboxes.remove').flat().includes(name));
  t.equal(h.starts(id), 0);
});

await t.test('a cancel sends a running agent one SIGTERM, and a forced cancel kills it', async (t) => {
  const [quick, slow] = await Promise.all([h.running(), h.running({ env: { STAND_IN_SNAPSHOT_SECS: '600' } })]);
  await Promise.all([h.cancel(quick.id), h.cancel(slow.id)]);
  t.hasStrict(await h.finished(quick.id), { outcome: 'cancelled', stop_reason: 'cancel', exit_code: 0 });
  t.strictSame(signals(quick.id), ['SIGTERM']);

  await warp.until('signal', slow.id);
  await h.cancel(slow.id);
  t.equal((await h.show(slow.id)).state, 'running', 'an agent is given time for its snapshot');
  await h.cancel(slow.id, { force: true });
  t.hasStrict(await h.finished(slow.id), { outcome: 'cancelled', exit_code: 137 });
  const sent = engine.asked('sandboxes.signal').filter(([name]) => name === slow.sandbox.name);
  t.strictSame(
    sent.map(([, signal]) => signal),
    ['SIGTERM', 'SIGKILL'],
  );
});

await t.test('a missing image is pulled, and a pull that fails is the failure of the run', async (t) => {
  engine.registry.push('published:1');
  const [pulled, failed] = await Promise.all([h.run({ image: 'published:1' }), h.run({ image: 'absent:1' })]);
  t.equal(pulled.outcome, 'completed');
  t.hasStrict((await h.event(pulled.run_id, 'image_pulled')).detail, { image: 'published:1' });
  t.match(failed, { outcome: 'failed', failure: { reason: 'image_pull', message: /absent:1 was not found/ } });
  t.strictSame(h.reports(failed.run_id), [{ error: { category: 'process_exit', message: failed.failure.message } }]);
});

await t.test('a create that the engine refuses is tried three times in all', async (t) => {
  const refusalsLeft = { 1: 2, 2: 3 };
  engine.intercept = ({ method, args: [, shape] }) => {
    if (method === 'sandboxes.create' && refusalsLeft[shape.cpus]-- > 0) throw refusal('container_create', 'No room.');
  };
  const [recovered, failed] = await Promise.all([1, 2].map((vcpus) => h.run({ extra: { instance_shape: { vcpus } } })));
  t.equal(recovered.outcome, 'completed');
  t.hasStrict(failed, { outcome: 'failed', failure: { reason: 'container_create', message: 'No room.' } });
  t.strictSame([h.starts(recovered.run_id), h.starts(failed.run_id)], [1, 0]);
});

// The runtime stores a prompt of over 64 KiB apart from the run's secrets, and after the launch has begun.
for (const [kind, length] of Object.entries({ short: 10, long: 100_000 })) {
  await t.test(`a ${kind} prompt is stored masked, and as an argument reaches the agent whole`, async (t) => {
    const secret = `a-secret-in-a-${kind}-prompt`;
    const withSecret = (shown) => `Use ${shown} for ${'x'.repeat(length)}, and ${shown} again`;
    const prompt = withSecret(secret);
    const script = `until [ "$1" = --prompt ]; do shift; done; post stand-in/result "$2"; ${AWAIT_ORDER}`;
    const payload = h.payload({ script, prompt, env: { DEPLOY_TOKEN: secret } });
    payload.base_args.push('--prompt', prompt);
    const id = await h.send(payload);
    const stored = async () => (await h.get(`/v1/runs/${id}/prompt`)).prompt;

    t.ok((await stored()) === withSecret('***'), 'it is there as soon as the dispatch is accepted');
    t.ok((await warp.until('result', id)).body === prompt, 'the agent has it unmasked');
    await h.tell(await h.sandboxOf(id), 'exit 0');
    await h.finished(id);
    t.ok((await stored()) === withSecret('***'), "it outlives the run's secrets");
    t.notOk(contentsOf(h.settings.data_dir).includes(secret), 'the secret is nowhere on disk');
  });
}

await h.close(t.passing());
