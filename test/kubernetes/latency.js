// The time from a dispatch to the agent's first request: npm run test:kubernetes -- test/kubernetes/latency.js
import { KubernetesClient } from '../../dist/engine/kubernetes/client.js';
import { namesOf, newImages, payloadFor, SIZES } from '../bench/inputs.js';
import { interleave, median, quiet, send } from '../bench/measure.js';
import { eventually } from '../support/eventually.js';
import { push, startOnCluster } from './cluster.js';

const ROUNDS = Number(process.env.ROUNDS ?? 9);
const MUST = 20;
const SCRIPT = 'sleep 1';

const client = new KubernetesClient();
const servers = {
  warm: await startOnCluster(undefined, { standbys: 1, pull_policy: 'always' }),
  cold: await startOnCluster(undefined, { pull_policy: 'always' }),
};

async function dispatch(h, images) {
  const { id, body } = payloadFor(h.warp, SIZES.small, images, SCRIPT);
  await quiet();
  const sent = performance.now();
  await send(`${h.url}/oz/dispatch`, body);
  await h.finished(id);
  const settled = async () =>
    (await h.get('/v1/status')).standbys >= h.settings.standbys && !(await h.show(id)).sandbox;
  await eventually('the next standby is ready', settled);
  return h.warp.received('started', id)[0].at - sent;
}

/** The least that a pod for each run can cost: no Job, no check of a tag, and one init container that copies /agent. */
async function plain({ warp }, images) {
  const { id, body } = payloadFor(warp, SIZES.small, images, SCRIPT);
  const { base_args, env } = JSON.parse(body);
  const container = (name, image, command, mountPath) => ({
    name,
    image,
    command,
    imagePullPolicy: 'IfNotPresent',
    volumeMounts: [{ name: 'agent', mountPath }],
  });
  const copy = ['cp', '-a', '/bin', '/etc', '/lib', '/opt', '/entrypoint.sh', '/target'];
  const task = container('task', images.image, ['/agent/entrypoint.sh', ...base_args], '/agent');
  const spec = {
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    volumes: [{ name: 'agent', emptyDir: {} }],
    initContainers: [container('copy', images.sidecars[0].image, copy, '/target')],
    containers: [{ ...task, env: Object.entries(env).map(([name, value]) => ({ name, value })) }],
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

console.log(
  '| Sidecar | With a standby | With none | A pod with an init copy | Ratio | Must | Met |\n|---|--:|--:|--:|--:|--:|---|',
);
for (const megabytes of [5, 97]) {
  const images = await newImages([megabytes]);
  await Promise.all(namesOf(images).map(push));
  // With another shape's standbys about, it could not be told when this one's is ready.
  await servers.warm.restart('SIGTERM');
  const contenders = {
    warm: () => dispatch(servers.warm, images),
    cold: () => dispatch(servers.cold, images),
    plain: () => plain(servers.cold, images),
  };
  const [warm, cold, theirs] = Object.values(await interleave(contenders, ROUNDS)).map(median);
  const times = [warm, cold, theirs].map((time) => `${Math.round(time).toLocaleString('en')} ms`);
  const met = theirs / warm >= MUST;
  console.log(
    `| ${megabytes} MB | ${times.join(' | ')} | ${Math.round(theirs / warm)}× | ${MUST}× | ${met ? 'yes' : '**no**'} |`,
  );
  if (!met) process.exitCode = 1;
}
await Promise.all(Object.values(servers).map((h) => h.end()));
