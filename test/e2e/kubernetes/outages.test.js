import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { KubernetesClient } from '#src/engine/kubernetes/client.js';
import { PodWatch } from '#src/engine/kubernetes/pod-watch.js';
import { eventually } from '../../support/eventually.js';
import { get, kubectl, startOnCluster } from './cluster.js';

const { RIG } = process.env;
const h = await startOnCluster(t, { kubernetes_node_timeout: '2s', kubernetes_schedule_timeout: '5s' });
const ready = async () => (await h.request('GET', '/readyz')).status === 200;

/** Kills a process of the cluster's, by the id that cluster.sh wrote down. */
async function powerOff(name) {
  const pid = Number(readFileSync(join(RIG, `${name}.pid`), 'utf8'));
  process.kill(pid, 'SIGKILL');
  await eventually(`${name} has ended`, () => !existsSync(`/proc/${pid}`));
}

await t.test(
  'a full quota makes a pod wait and then fail in its words, and sets the default of max_runs',
  async (t) => {
    await kubectl('create', 'quota', 'full', '--hard=requests.memory=6Gi,pods=0');
    t.teardown(() => kubectl('delete', 'quota', 'full'));
    await eventually('the quota is in force', async () => (await get('quota', 'full')).status.used);
    const small = await startOnCluster(t, { max_runs: undefined, kubernetes_schedule_timeout: '2s' });
    t.match(await small.run(), {
      failure: { reason: 'unschedulable', message: /exceeded quota: full/ },
      report: { state: 'sent', via: 'http' },
    });
    t.equal((await small.get('/v1/status')).capacity, 3);
  },
);

await t.test('on a cluster that runs have filled, a run waits, and standbys and idle agents make way', async (t) => {
  const settings = { kubernetes_schedule_timeout: '2s', warp_poll_interval: '1s', standbys: 1 };
  const full = await startOnCluster(t, settings);
  const first = await full.started();
  await eventually('a standby is ready', async () => (await full.get('/v1/status')).standbys === 1);
  await eventually('the reporter is there', async () => (await get('pods')).items.length === 3);
  await kubectl('create', 'quota', 'three', '--hard=pods=3');
  t.teardown(() => kubectl('delete', 'quota', 'three'));
  await eventually('the quota is in force', async () => (await get('quota', 'three')).status.used);

  const smaller = { extra: { instance_shape: { memory_gb: 0.2 } } };
  const second = await full.started(smaller);
  t.equal((await full.get('/v1/status')).standbys, 0, 'the standby of another shape has gone');

  const third = await full.dispatch(smaller);
  const waits = async () => (await full.events(third)).filter(({ type }) => type === 'waiting_for_room');
  await eventually('it has outlasted its time twice', async () => (await waits()).length >= 2);
  t.match(await waits(), [{ detail: { cause: /exceeded quota: three/ } }]);
  full.warp.runs.set(first, { state: 'SUCCEEDED' });
  t.hasStrict(await full.finished(third), { outcome: 'completed' });
  t.hasStrict(await full.finished(first), { outcome: 'completed' });
  t.equal((await full.show(second)).state, 'running');
});

await t.test(
  'while the API server is lost, agents go on, dispatches queue, and nothing is taken for ended',
  async (t) => {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    h.warp.decide = ({ body }) => (body === 'waiting' ? held : undefined);
    const ending = await h.started({ script: 'echo before; post stand-in/signal waiting; echo after; exit 3' });
    const staying = await h.started();
    await Promise.all([h.inState(ending, 'running'), h.inState(staying, 'running')]);

    await powerOff('api-server');
    await eventually('the runtime knows', async () => !(await ready()));
    release();
    const queued = await h.dispatch({ script: 'echo late' });
    t.same(await Promise.all([ending, staying, queued].map(async (id) => (await h.show(id)).state)), [
      'running',
      'running',
      'queued',
    ]);

    spawnSync(join(RIG, 'start-api-server'), { stdio: 'ignore' });
    await eventually('it is back', ready, 180_000);
    t.hasStrict(await h.finished(ending), {
      exit_code: 3,
      failure: { reason: 'container_exit' },
      report: { state: 'sent' },
    });
    t.equal(await h.logs(ending), 'before\nafter\n');
    t.hasStrict(await h.finished(queued), { outcome: 'completed' });
    await h.cancel(staying);
    t.hasStrict(await h.finished(staying), { outcome: 'cancelled', exit_code: 0 });
    for (const id of [ending, staying, queued])
      t.same([h.warp.received('started', id).length, h.reports(id).length], [1, 1]);
  },
);

await t.test('a watch that the API server has let expire lists again, and misses no ending', async (t) => {
  const id = await h.started();
  const { sandbox } = await h.inState(id, 'running');
  const client = new KubernetesClient();
  const old = await client.json('GET', 'pods');
  await h.cancel(id, { force: true });
  await eventually('its pod is removed', async () => !(await h.show(id)).sandbox);
  // An API server knows no changes from before its own start.
  await powerOff('api-server');
  await eventually('the runtime knows', async () => !(await ready()));
  spawnSync(join(RIG, 'start-api-server'), { stdio: 'ignore' });
  await eventually('it is back', ready, 180_000);

  let lists = 0;
  client.pages = (...args) => (lists++ === 0 ? [old] : KubernetesClient.prototype.pages.apply(client, args));
  const [watch, stop, prompts] = [new PodWatch(client, 'oz-runtime.role'), new AbortController(), []];
  const following = watch.follow((name) => prompts.push(name), stop.signal).catch((error) => error);
  await eventually('it has seen the pod go', () => prompts.includes(sandbox));
  t.equal(lists, 2);
  t.hasStrict(await watch.status(sandbox), { state: 'gone' });
  stop.abort();
  await following;
});

await t.test(
  'the run on a lost node fails, is reported and is never started again, and the other goes on',
  async (t) => {
    const startAwayFrom = async (node) => {
      await kubectl('cordon', node);
      // After the API server's restart, the scheduler may be slow to hear of that.
      const id = await eventually(
        'a run is on the other node',
        async () => {
          const tried = await h.started({ script: 'echo here; idle' });
          await eventually('it has printed', () => h.logs(tried));
          if ((await get('pod', (await h.show(tried)).sandbox)).spec.nodeName !== node) return tried;
          await h.cancel(tried, { force: true });
        },
        120_000,
      );
      await kubectl('uncordon', node);
      return id;
    };
    // The reporter is made again on the node that will be lost.
    await kubectl('cordon', 'node-1');
    await kubectl('delete', 'pods', '-l', 'oz-runtime.role=reporter');
    const [lost, safe] = [await startAwayFrom('node-1'), await startAwayFrom('node-2')];
    const { sandbox } = await h.show(lost);

    await powerOff('node-2');
    await eventually('the run has ended', async () => (await h.show(lost)).state === 'finished', 300_000);
    const message = "The agent's sandbox was lost with its node: node-2 stopped answering.";
    t.hasStrict(await h.show(lost), { outcome: 'failed', failure: { reason: 'container_lost', message } });
    t.same(h.reports(lost), [{ error: { category: 'process_exit', message } }]);
    t.equal(await h.logs(lost), 'here\n');
    await eventually('its pod is removed', async () => !(await kubectl('get', 'pods', '-o', 'name')).includes(sandbox));

    t.equal((await h.show(safe)).state, 'running');
    t.hasStrict(await h.run(), { outcome: 'completed', report: { via: 'cli' } });
    t.same(
      [lost, safe].map((id) => h.warp.received('started', id).length),
      [1, 1],
    );
  },
);
