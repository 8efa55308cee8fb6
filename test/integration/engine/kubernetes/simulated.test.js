import { join } from 'node:path';
import { pino } from 'pino';
import t from 'tap';
import { loadSettings } from '#src/config/settings.js';
import { EngineUnavailable, NoCapacity } from '#src/engine/errors.js';
import { KubernetesEngine } from '#src/engine/kubernetes/kubernetes-engine.js';
import { eventually } from '../../../support/eventually.js';
import { SimulatedApi, statusOf } from '../../../support/simulated-kubernetes.js';

const image = { id: 'example.com/task@sha256:1', entrypoint: [], env: [], user: '' };
const shape = { role: 'agent', image, sidecars: [], memory: 2 ** 28 };

async function start(t, settings) {
  process.env.KUBECONFIG = join(t.testdir(), 'config');
  const api = await new SimulatedApi().listen(process.env.KUBECONFIG);
  t.teardown(() => api.close());
  const options = { instance: 'test', notes: new Map(), env: {}, log: pino({ level: 'silent' }) };
  const engine = new KubernetesEngine({ ...options, settings: { ...loadSettings({}), ...settings } });
  await engine.connect();
  return { api, engine };
}

await t.test('one watch serves all pods, misses nothing when it expires, and ends with the API server', async (t) => {
  const { api, engine } = await start(t);
  const names = ['ends', 'goes', 'stays'];
  for (const name of names) await engine.sandboxes.create(name, shape, ['sh']);
  const reported = [];
  const watching = engine.sandboxes.watch((name) => reported.push(name), new AbortController().signal);
  await eventually('it watches', () => api.watches.size === 1);
  api.requests = [];
  for (const name of names) t.same(await engine.sandboxes.status(name), { state: 'running', signalled: false });
  t.equal((await engine.sandboxes.list()).length, 3);
  t.same(api.requests, [], 'what runs costs no request');

  api.expire(() => (api.exit('ends', 3), api.delete('goes')));
  await eventually('it watches again', () => api.watches.size === 1);
  t.same(reported.sort(), ['ends', 'goes']);
  t.hasStrict(await engine.sandboxes.status('ends'), { state: 'stopped', exitCode: 3 });
  t.hasStrict(await engine.sandboxes.status('goes'), { state: 'gone', disruption: { kind: 'deleted' } });

  api.close();
  await t.rejects(watching);
  t.type(await engine.sandboxes.status('stays').catch((error) => error), EngineUnavailable);
});

for (const [probeOutput, settings, mounted] of [
  ['mounted', {}, true],
  ['permission denied', {}, false],
  ['mounted', { kubernetes_image_volumes: 'off' }, false],
]) {
  await t.test(
    `sidecars are ${mounted ? 'mounted' : 'copied'} after "${probeOutput}" and ${JSON.stringify(settings)}`,
    async (t) => {
      const { api, engine } = await start(t, settings);
      api.probeOutput = probeOutput;
      const sidecars = [false, true].map((writable) => ({ image, path: `/mnt/${writable}`, writable }));
      await engine.sandboxes.create('pod', { ...shape, sidecars }, ['sh']);
      const { volumes, initContainers } = api.pods.get('pod').spec;
      t.same(
        volumes.flatMap((volume) => volume.image?.reference ?? []),
        mounted ? [image.id] : [],
      );
      t.equal(initContainers.length, mounted ? 2 : 3, 'a writable one is always copied');
      t.same([...api.pods.keys()], ['pod'], 'the probe has gone');
    },
  );
}

await t.test('an error of the API server is tried again, and a pod that it made all the same is used', async (t) => {
  const { api, engine } = await start(t);
  api.admit = () => [500, 'etcdserver: leader changed'];
  await engine.sandboxes.create('pod', shape, ['sh']);
  t.equal(api.requests.filter((request) => /^POST .*pods$/.test(request)).length, 2);
  api.admit = () => [403, 'denied by policy'];
  await t.rejects(engine.sandboxes.create('other', shape, ['sh']), {
    reason: 'container_create',
    message: /denied by policy/,
  });
});

const FULL_QUOTA = [403, 'exceeded quota: three, requested: pods=1, used: pods=3, limited: pods=3'];

await t.test('a pod that the quota admits at its last attempt gets time to find a node', async (t) => {
  const { api, engine } = await start(t, { kubernetes_schedule_timeout: 1500 });
  const fullUntil = Date.now() + 1500;
  api.refuse = () => (Date.now() < fullUntil ? FULL_QUOTA : undefined);
  api.admit = (pod) => {
    delete pod.spec.nodeName;
    pod.status = { phase: 'Pending' };
  };
  const creating = t.resolves(engine.sandboxes.create('late', shape, ['sh']));
  await eventually('it has seen the pod with no node', () => api.requests.some((line) => line.endsWith('pods/late')));
  api.pods.get('late').spec.nodeName = 'node';
  api.pods.get('late').status = statusOf({ running: {} });
  await creating;
});

for (const other of [
  [409, 'Operation cannot be fulfilled on resourcequotas "three": the object has been modified', 'Conflict'],
  [500, 'etcdserver: leader changed'],
]) {
  await t.test(`a wait for a full quota that ends on a ${other[0]} still counts as a lack of capacity`, async (t) => {
    const { api, engine } = await start(t, { kubernetes_schedule_timeout: 1000 });
    const refusals = [FULL_QUOTA];
    api.refuse = () => refusals.shift() ?? other;
    const error = await engine.sandboxes.create('pod', shape, ['sh']).catch((error) => error);
    t.type(error, NoCapacity);
    t.match(error.message, 'exceeded quota: three');
  });
}

await t.test('a node gets time to pull again after an outage, but not after a refusal', async (t) => {
  const { api, engine } = await start(t, { pull_stall_timeout: 60_000 });
  const failing = (message) => (pod) => void (pod.status = statusOf({ waiting: { reason: 'ErrImagePull', message } }));
  const looks = () => api.requests.filter((request) => request.endsWith('pods/slow')).length;
  api.admit = failing('read: connection reset by peer');
  const creating = engine.sandboxes.create('slow', shape, ['sh']);
  await eventually('it has seen the error twice', () => looks() > 1);
  api.pods.get('slow').status = statusOf({ running: {} });
  await t.resolves(creating);
  api.admit = failing('example.com/task: not found');
  await t.rejects(engine.sandboxes.create('missing', shape, ['sh']), { reason: 'image_pull', message: /not found/ });
});

await t.test('beside an injected container, an exit 0 that the kubelet asked for is no success', async (t) => {
  const { api, engine } = await start(t);
  await engine.sandboxes.create('pod', shape, ['sh']);
  api.pods.get('pod').spec.containers.push({ name: 'mesh' });
  api.pods.get('pod').status = statusOf({ terminated: { exitCode: 0 } });
  const killing = (name) => ({
    reason: 'Killing',
    message: `Stopping container ${name}`,
    involvedObject: { fieldPath: `spec.containers{${name}}` },
  });
  api.events = [killing('mesh')];
  t.hasStrict(await engine.sandboxes.status('pod'), { state: 'stopped', exitCode: 0, signalled: false });
  api.events.push(killing('agent'));
  t.hasStrict(await engine.sandboxes.status('pod'), { signalled: true, disruption: { kind: 'evicted' } });
});

await t.test('a broken kubeconfig is named, and not quoted', async (t) => {
  process.env.KUBECONFIG = join(t.testdir({ config: 'users:\n- user: {token: hunter2\n  x: [' }), 'config');
  const { message } = await new KubernetesEngine({ instance: 'test', settings: loadSettings({}) })
    .connect()
    .catch((error) => error);
  t.match(message, 'Cannot use the kubeconfig');
  t.notMatch(message, 'hunter2');
});
