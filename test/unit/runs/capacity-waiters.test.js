import t from 'tap';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

async function start(t) {
  const unschedulable = [];
  const { runs, dispatch } = await offlineApp(t, {}, { capacity: { unschedulable: () => unschedulable } });
  const { executions, capacityWaiters } = runs;
  const add = async (run_id, instance_shape, state) => {
    await dispatch({ ...fixture('raw'), run_id, instance_shape });
    if (state) executions.update(executions.find(run_id), { state });
    return executions.find(run_id);
  };
  return { executions, capacityWaiters, add, unschedulable };
}

await t.test('room may come only from an agent as large, which ran during the wait', async (t) => {
  const { executions, capacityWaiters, add } = await start(t);
  const waiting = await add('waiting', { memory_gb: 4, vcpus: 2 }, 'starting');
  const canWait = (since = 0) => capacityWaiters.canWait(waiting, { since });
  await add('less memory', { memory_gb: 2, vcpus: 8 }, 'running');
  await add('fewer CPUs', { memory_gb: 8, vcpus: 1 }, 'running');
  await add('queued', { memory_gb: 8, vcpus: 8 });
  t.notOk(canWait());
  const peer = await add('peer', { memory_gb: 4, vcpus: 2 }, 'running');
  t.ok(canWait(Date.now() + 1000));
  executions.end(peer, { outcome: 'completed', exit_code: 0, failure: null });
  t.same([canWait(), canWait(Date.now() + 1000)], [true, false]);
});

await t.test('one agent at a time makes way for a run, and only one that is large enough', async (t) => {
  const { executions, capacityWaiters, add, unschedulable } = await start(t);
  const [small, first, second] = [
    await add('small', { memory_gb: 1 }, 'running'),
    await add('first', { memory_gb: 4 }, 'running'),
    await add('second', { memory_gb: 4 }, 'running'),
  ];
  const stopWaiting = capacityWaiters.add(await add('waiting', { memory_gb: 4 }, 'starting'));
  t.same([capacityWaiters.isShort, capacityWaiters.wouldUnblock(first)], [false, false]);
  unschedulable.push({ role: 'agent', memory: 2 ** 30 }, { role: 'reporter', memory: 4 * 2 ** 30 });
  t.notOk(capacityWaiters.isShort, 'the sandboxes of others do not count');
  unschedulable.push({ role: 'agent', memory: 4 * 2 ** 30 });
  t.same(
    [capacityWaiters.isShort, capacityWaiters.wouldUnblock(small), capacityWaiters.wouldUnblock(first)],
    [true, false, true],
  );
  capacityWaiters.markStopping(first);
  t.notOk(capacityWaiters.wouldUnblock(second), 'while the first is stopping');
  executions.end(first, { outcome: 'completed', exit_code: 0, failure: null });
  t.notOk(capacityWaiters.wouldUnblock(second), 'nor just after');
  executions.update(executions.get(first.key), { reporting_at: Date.now() - 60_000 });
  t.ok(capacityWaiters.wouldUnblock(second), 'but if its room went elsewhere');
  stopWaiting();
  t.notOk(capacityWaiters.isShort, 'a wait that was given up counts no more');
  let cancelled = false;
  capacityWaiters.add(executions.find('waiting'), () => cancelled);
  t.ok(capacityWaiters.isShort);
  cancelled = true;
  t.notOk(capacityWaiters.isShort, 'nor does the sandbox of a run that was cancelled meanwhile');
});
