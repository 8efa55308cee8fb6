import t from 'tap';
import { eventually } from '../../support/eventually.js';
import { PREFIX } from '../../support/images.js';
import { privateRegistry, registryFront } from '../../support/registries.js';
import { kubectl, pushed, startOnCluster } from './cluster.js';

const h = await startOnCluster(t, {
  kubernetes_schedule_timeout: '8s',
  pull_stall_timeout: '3s',
  disk_quota: '32MiB',
  cancel_grace: '5s',
  max_runs: 16,
});
t.jobs = 3;

/** Checks a run's cause, and that Warp was told it, once. */
async function endsWith(t, id, reason, message, category = 'process_exit') {
  await eventually('the run has ended', async () => (await h.show(id)).state === 'finished', 180_000);
  const run = await h.finished(id);
  t.match(run, { outcome: 'failed', failure: { reason, message }, report: { state: 'sent' } });
  t.match(h.reports(id), { length: 1, 0: { error: { category, message } } });
  t.ok(h.warp.received('started', id).length <= 1, 'it was not started again');
  return run;
}

async function running() {
  const id = await h.started();
  return [id, (await h.inState(id, 'running')).sandbox];
}

t.test('a pod that its kubelet evicts', async (t) => {
  const id = await h.started({ script: 'head -c 50000000 /dev/zero >big; idle' });
  await endsWith(t, id, 'container_evicted', /evicted: .*ephemeral/);
});

t.test('a pod that is evicted as its node is drained, although the agent exits 0', async (t) => {
  const [id, name] = await running();
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  await kubectl('create', '--raw', `/api/v1/namespaces/oz-runs/pods/${name}/eviction`, '-f', '-', eviction);
  await endsWith(t, id, 'container_evicted', /evicted: Eviction API/);
  t.equal(h.warp.received('signal', id).length, 1, 'it had its SIGTERM');
});

t.test('a pod that is deleted', async (t) => {
  const [id, name] = await running();
  await kubectl('delete', 'pod', name);
  await endsWith(t, id, 'container_deleted', /was deleted/);
});

t.test('a pod that no node can take', async (t) => {
  const id = await h.dispatch({ extra: { instance_shape: { vcpus: 500 } } });
  await endsWith(t, id, 'unschedulable', /2 Insufficient cpu/);
});

t.test('an image that its registry does not have', async (t) => {
  await endsWith(t, await h.dispatch({ image: `${PREFIX}/missing:1` }), 'image_pull', /manifest unknown/);
});

t.test('an image that the runtime can see and the nodes cannot', async (t) => {
  const { host } = await registryFront(t);
  const id = await h.dispatch({ image: h.images.image.replace(process.env.REGISTRY, host) });
  await endsWith(t, id, 'image_pull', /A node cannot pull .*connection refused/);
});

t.test('an image that needs a login', async (t) => {
  const host = await privateRegistry(t);
  const run = await endsWith(
    t,
    await h.dispatch({ image: `${host}/private:1` }),
    'image_pull',
    /authentication required/,
  );
  t.match(run.failure.hint, /login/);
});

t.test('an image with no shell', async (t) => {
  const id = await h.dispatch({ image: await pushed('bare', { busybox: false, files: { a: 'b' } }) });
  await endsWith(t, id, 'container_start', /\/bin\/sh.*no such file/);
});

t.test('an OOM kill fails a run, but not one whose agent outlives it and exits 0', async (t) => {
  const extra = { instance_shape: { memory_gb: 0.06 } };
  await endsWith(
    t,
    await h.dispatch({ script: 'exec tail /dev/zero', extra }),
    'container_oom',
    /out of memory/,
    'oom',
  );
  // With cgroup v2 the kubelet has the whole container killed along with its child.
  const run = await h.run({ script: 'tail /dev/zero; sleep 1; exit 0', extra });
  t.same(
    [run.outcome, run.failure?.reason],
    run.exit_code === 0 ? ['completed', undefined] : ['failed', 'container_oom'],
  );
});
