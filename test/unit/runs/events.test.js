import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { Database } from '#src/db/database.js';
import { HookList } from '#src/runs/lifecycle/hooks.js';
import { EventLog } from '#src/runs/store/event-log.js';
import { Executions } from '#src/runs/store/executions.js';

const EXECUTION = {
  run_id: 'a',
  execution_id: '',
  title: '',
  worker_id: null,
  owner: null,
  parent_run_id: null,
  spec: {},
};

function open(t) {
  const db = new Database(join(t.testdir(), 'test.db'));
  t.teardown(() => db.close());
  const errors = [];
  const events = new EventLog(db, { error: ({ err }) => errors.push(err.message) });
  const executions = new Executions(db, events, new HookList());
  const accept = (by) => executions.insert(EXECUTION, { type: 'accepted', by });
  const listen = (method) => {
    const heard = [];
    events[method](({ detail }) => heard.push(detail.by));
    return heard;
  };
  return { db, events, errors, accept, listen };
}

await t.test('a listener hears of events in order, and only once they are on disk', async (t) => {
  const { db, accept, listen } = open(t);
  const [durable, committed] = [listen('subscribe'), listen('subscribeToCommits')];
  accept('first');
  const flushed = db.durable();
  accept('second');
  await Promise.resolve();
  t.strictSame({ durable, committed }, { durable: [], committed: ['first', 'second'] });
  await flushed;
  t.equal(durable[0], 'first');
  await db.durable();
  t.strictSame(durable, ['first', 'second']);
});

await t.test('an event is put on disk and heard of even if nothing else waits for the disk', async (t) => {
  const { events, accept } = open(t);
  const heard = new Promise((resolve) => events.subscribe(resolve));
  const key = accept('alone');
  t.hasStrict(await heard, { key, type: 'accepted', state: 'queued', detail: { by: 'alone' } });
});

await t.test("a listener can follow one execution's events, until it unsubscribes", async (t) => {
  const { db, events, accept } = open(t);
  const heard = [];
  const listenTo = (key) => events.subscribe((event) => heard.push(event.key), key);
  const [, followed, dropped] = ['other', 'followed', 'dropped'].map(accept);
  listenTo(followed);
  listenTo(dropped)();
  await db.durable();
  t.strictSame(heard, [followed]);
});

await t.test('nobody hears of a transaction that was rolled back', async (t) => {
  const { db, accept, listen } = open(t);
  const [durable, committed] = [listen('subscribe'), listen('subscribeToCommits')];
  const failing = () => {
    accept('undone');
    throw new Error('no');
  };
  t.throws(() => db.transaction(failing), /no/);
  accept('kept');
  await db.durable();
  t.strictSame({ durable, committed }, { durable: ['kept'], committed: ['kept'] });
});

await t.test('a listener that throws or rejects harms neither the write nor the other listeners', async (t) => {
  const { db, events, errors, accept, listen } = open(t);
  events.subscribe(() => {
    throw new Error('thrown');
  });
  events.subscribe(() => Promise.reject(new Error('rejected')));
  const heard = listen('subscribe');
  await db.commit(() => accept('one'));
  await setImmediate();
  t.strictSame(heard, ['one']);
  t.strictSame(errors, ['thrown', 'rejected']);
  t.equal(events.ofRun('a').length, 1);
});

await t.test('every feature has its hooks called, in the order of the list', async (t) => {
  const calls = [];
  const feature = (name, additions) => ({
    beforeAccept: () => (key) => calls.push(`${name} accepts ${key}`),
    addToShape: () => additions,
    beforeLaunch: async (_execution, _sandbox, { args }) => args.push(name),
    isBusy: () => name === 'second',
  });
  const hooks = new HookList();
  hooks.add(feature('first', { files: ['a'], offline: true }), {}, feature('second', { files: ['b'], offline: false }));
  const launch = { args: [] };
  hooks.beforeAccept({})(7);
  await hooks.beforeLaunch({}, 'sandbox', launch);
  t.strictSame(calls, ['first accepts 7', 'second accepts 7']);
  t.strictSame(launch.args, ['first', 'second']);
  t.strictSame(hooks.addToShape(), { offline: true, files: ['a', 'b'] });
  t.strictSame([hooks.isBusy({}), hooks.pollsOften(7)], [true, false]);
});
