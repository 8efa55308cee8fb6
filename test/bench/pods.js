import { KubernetesClient } from '#src/engine/kubernetes/client.js';
import { push, startOnCluster } from '../e2e/kubernetes/cluster.js';
import { eventually } from '../support/eventually.js';
import { namesOf, newImages, payloadFor, SIZES } from './inputs.js';
import { interleave, median, quiet, send } from './measure.js';

const SCRIPT = 'sleep 1';
const client = new KubernetesClient();

async function dispatch(h, size, images) {
  const { id, body } = payloadFor(h.warp, size, images, SCRIPT);
  await quiet();
  const sent = performance.now();
  await send(`${h.url}/oz/dispatch`, body);
  await h.finished(id);
  const settled = async () =>
    (await h.get('/v1/status')).standbys >= h.settings.standbys && !(await h.show(id)).sandbox;
  await eventually('the next standby is ready', settled);
  return h.warp.received('started', id)[0].at - sent;
}

/** The least that a pod for each run can cost: no Job, no check of a tag, and an init container to copy each sidecar. */
async function plain({ warp }, size, images) {
  const { id, body } = payloadFor(warp, size, images, SCRIPT);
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
  await client.json('POST', 'pods', { body: { metadata: { name: `plain-${id}` }, spec } });
  const { at } = await warp.until('started', id);
  await client.delete('pods', `plain-${id}`);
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
  for (const [name, size] of Object.entries(SIZES)) {
    const images = await newImages(size.sidecars);
    await Promise.all(namesOf(images).map(push));
    // With another shape's standbys about, it could not be told when this one's is ready.
    await warm.restart('SIGTERM');
    const contenders = {
      warm: () => dispatch(warm, size, images),
      cold: () => dispatch(cold, size, images),
      plain: () => plain(cold, size, images),
    };
    const results = await interleave(contenders, name === 'small' ? 7 : 5, 2);
    const row = { unit: ' ms', against: 'a pod with an init copy', theirs: median(results.plain) };
    record({
      ...row,
      what: `On Kubernetes, dispatch to first request, with a standby, ${name}`,
      ours: median(results.warm),
      must: 20,
      headline: name === 'small' && 'Start with a standby on Kubernetes, against a new pod',
    });
    record({ ...row, what: `The same with no standby, ${name}`, ours: median(results.cold) });
  }
  await Promise.all([warm.end(), cold.end()]);
}
