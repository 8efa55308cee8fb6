import { KubernetesClient } from '#src/engine/kubernetes/client.js';
import { push, startOnCluster } from '../e2e/kubernetes/cluster.js';
import { eventually } from '../support/eventually.js';
import { namesOf, newImages, payloadFor } from './inputs.js';
import { interleave, median, quiet, scaled, send } from './measure.js';
import { commandWorker } from './sides.js';

const SCRIPT = 'sleep 1';
const client = new KubernetesClient();

async function dispatch(h, worker, images) {
  const { id, body } = payloadFor(h.warp, images, { script: SCRIPT });
  await quiet();
  const sent = performance.now();
  await send(worker.url, body);
  await h.finished(id);
  const settled = async () =>
    (await h.get('/v1/status')).standbys >= h.settings.standbys && !(await h.show(id)).sandbox;
  await eventually('the next standby is ready', settled);
  return h.warp.received('started', id)[0].at - sent;
}

/** The worker's pod where there are no image volumes, with an init container to copy each sidecar. Its Job is left out. */
async function workersPod({ warp }, images) {
  const { id, body } = payloadFor(warp, images, { script: SCRIPT });
  const { base_args, env } = JSON.parse(body);
  const sidecars = images.sidecars.map((sidecar, index) => ({ ...sidecar, name: `sidecar-${index}` }));
  const common = { imagePullPolicy: 'IfNotPresent' };
  const copy = [
    'sh',
    '-c',
    'for top in /bin /etc /lib /opt /entrypoint.sh; do [ ! -e $top ] || cp -a $top /target; done',
  ];
  const spec = {
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    volumes: sidecars.map(({ name }) => ({ name, emptyDir: {} })),
    initContainers: sidecars.map(({ name, image }) => ({
      ...common,
      name,
      image,
      command: copy,
      volumeMounts: [{ name, mountPath: '/target' }],
    })),
    containers: [
      {
        ...common,
        name: 'task',
        image: images.image,
        command: ['/agent/entrypoint.sh', ...base_args],
        env: Object.entries(env).map(([name, value]) => ({ name, value })),
        volumeMounts: sidecars.map(({ name, mount_path }) => ({ name, mountPath: mount_path })),
      },
    ],
  };
  await quiet();
  const sent = performance.now();
  await client.json('POST', 'pods', { body: { metadata: { name: `worker-${id}` }, spec } });
  const { at } = await warp.until('started', id);
  await client.delete('pods', `worker-${id}`);
  await eventually(
    'it has gone',
    async () => !(await client.all('pods')).some(({ metadata }) => metadata.name.includes(id)),
  );
  return at - sent;
}

export async function pods(record) {
  // A copy is charged to the pod's memory until it has been written out.
  const settings = { pull_policy: 'always', memory: '1GiB' };
  const warm = await startOnCluster(undefined, { ...settings, standbys: 1 });
  const cold = await startOnCluster(undefined, settings);
  const workers = { warm: await commandWorker(warm), cold: await commandWorker(cold) };
  const images = await newImages();
  await Promise.all(namesOf(images).map(push));
  const contenders = {
    warm: () => dispatch(warm, workers.warm, images),
    cold: () => dispatch(cold, workers.cold, images),
    theirs: () => workersPod(cold, images),
  };
  const results = await interleave(contenders, scaled(5, 1));
  const row = { unit: ' ms', against: "the worker's pod", theirs: median(results.theirs) };
  record({
    ...row,
    what: "On Kubernetes, dispatch to the agent's first request, with a standby",
    ours: median(results.warm),
    headline: 'Start on Kubernetes, with a standby',
  });
  record({
    ...row,
    what: 'The same with no standby',
    ours: median(results.cold),
    must: 0.7,
    headline: 'Start on Kubernetes, with no standby',
  });
  await Promise.all([workers.warm.close(), workers.cold.close(), warm.end(), cold.end()]);
}
