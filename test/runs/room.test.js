import t from 'tap';
import { fixture } from '../support/fixtures.js';
import { offlineApp } from '../support/offline-app.js';

async function start(t) {
  const { runtime, dispatch } = await offlineApp(t);
  const { executions, room } = runtime;
  const add = async (run_id, instance_shape, state) => {
    await dispatch({ ...fixture('raw'), run_id, instance_shape });
    if (state) executions.step(executions.find(run_id), { state });
    return executions.find(run_id);
  };
  return { executions, room, add };
}

await t.test('room may come only from an agent as large, which ran during the wait', async (t) => {
  const { executions, room, add } = await start(t);
  const waiting = await add('waiting', { memory_gb: 4, vcpus: 2 }, 'starting');
  const mayCome = (since = 0) => room.mayCome(waiting, { since });
  await add('less memory', { memory_gb: 2, vcpus: 8 }, 'running');
  await add('fewer CPUs', { memory_gb: 8, vcpus: 1 }, 'running');
  await add('queued', { memory_gb: 8, vcpus: 8 });
  t.notOk(mayCome());
  const peer = await add('peer', { memory_gb: 4, vcpus: 2 }, 'running');
  t.ok(mayCome(Date.now() + 1000));
  executions.end(peer, { outcome: 'completed', exit_code: 0, failure: null });
  t.same([mayCome(), mayCome(Date.now() + 1000)], [true, false]);
});

await t.test('one agent at a time makes way for a run, and only one that is large enough', async (t) => {
  const { executions, room, add } = await start(t);
  const [small, first, second] = [
    await add('small', { memory_gb: 1 }, 'running'),
    await add('first', { memory_gb: 4 }, 'running'),
    await add('second', { memory_gb: 4 }, 'running'),
  ];
  const need = room.need(await add('waiting', { memory_gb: 4 }, 'starting'));
  t.same([room.isShort, room.wants(first)], [false, false]);
  need.cramped(true);
  t.same([room.isShort, room.wants(small), room.wants(first)], [true, false, true]);
  room.freeing(first);
  t.notOk(room.wants(second), 'while the first is stopping');
  executions.end(first, { outcome: 'completed', exit_code: 0, failure: null });
  t.notOk(room.wants(second), 'nor just after');
  executions.step(executions.get(first.key), { reporting_at: Date.now() - 60_000 });
  t.ok(room.wants(second), 'but if its room went elsewhere');
  need.met();
  need.cramped(true);
  t.notOk(room.isShort, 'a wait that was given up counts no more');
});
