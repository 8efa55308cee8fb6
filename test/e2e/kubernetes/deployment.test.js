import {
  appendFileSync,
  chmodSync,
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parseAllDocuments, stringify } from 'yaml';
import { StandInWarp } from '#src/demo/stand-in-warp.js';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { standInImages } from '../../support/images.js';
import { get, kubectl, kubernetesEngine, push, SETTINGS } from './cluster.js';
import { nodeImage } from './node-image.js';

const { HOST_IP, REGISTRY, RIG } = process.env;
const inCluster = (...args) => kubectl('-n', 'oz-runtime', ...args);

// The Dockerfile's last stage, but with /app mounted from this checkout: `npm run test:compose` builds the real one.
const changes = ['ENTRYPOINT ["/app/docker/entrypoint.sh"]', 'CMD ["serve"]', 'ENV OZ_RUNTIME_LISTEN=0.0.0.0:8080'];
const image = await nodeImage('oz-runtime', { changes });
const mounted = ['package.json', 'dist', 'docker', 'migrations', 'node_modules'];

const folder = mkdtempSync(join(RIG, 'deploy-'));
cpSync('deploy/kubernetes', join(folder, 'base'), { recursive: true });
appendFileSync(
  join(folder, 'base/settings.yaml'),
  stringify({
    memory: '256MiB',
    standbys: 0,
    kubernetes_helper_image: SETTINGS.kubernetes_helper_image,
    image_mappings: [{ from: REGISTRY, to: `${HOST_IP}:5000` }],
    kubernetes_http_registries: [`${HOST_IP}:5000`],
  }),
);
const spec = {
  containers: [
    {
      name: 'oz-runtime',
      volumeMounts: mounted.map((name, index) => ({ name: `app-${index}`, mountPath: `/app/${name}` })),
    },
  ],
  volumes: mounted.map((name, index) => ({ name: `app-${index}`, hostPath: { path: realpathSync(name) } })),
};
const patches = [
  {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'oz-runtime', namespace: 'oz-runtime' },
    spec: { template: { spec } },
  },
  // For those mounts. The pod as it is shipped is held to the namespace's own standard below.
  {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: 'oz-runtime', labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } },
  },
];
writeFileSync(
  join(folder, 'kustomization.yaml'),
  stringify({
    resources: ['base'],
    images: [{ name: 'oz-runtime', newName: image }],
    patches: patches.map((patch) => ({ patch: stringify(patch) })),
  }),
);

await t.test("the shipped manifests are valid, and the pod meets its namespace's standard", async (t) => {
  const objects = parseAllDocuments(readFileSync('deploy/kubernetes/runtime.yaml', 'utf8')).map((one) => one.toJS());
  const { template } = objects.find(({ kind }) => kind === 'Deployment').spec;
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'trial' }, spec: template.spec };
  t.match(await inCluster('create', '--dry-run=server', '-f', '-', pod), 'created');
  t.match(await kubectl('apply', '-k', 'deploy/kubernetes', '--dry-run=server'), 'deployment.apps/oz-runtime created');
});

await t.test(
  'installed with kubectl apply -k, it runs an agent, and adopts it when its own pod is replaced',
  async (t) => {
    // A real volume would be given to the pod's fsGroup.
    for (const volume of readdirSync(join(RIG, 'volumes'))) chmodSync(join(RIG, 'volumes', volume), 0o777);
    await kubectl('apply', '-k', folder);
    const h = Object.assign(new Harness(), {
      warp: await new StandInWarp().listen(HOST_IP),
      images: await standInImages(),
    });
    await Promise.all(Object.values(h.images).map(push));
    let instance;
    t.teardown(async () => {
      h.warp.close();
      if (!t.passing())
        console.error(
          await inCluster('logs', '--tail=40', 'deployment/oz-runtime').catch(String),
          await inCluster('events'),
        );
      await inCluster('delete', 'deployment', 'oz-runtime', '--cascade=foreground');
      await kubectl('delete', '-f', 'deploy/kubernetes/network.yaml');
      if (instance) await kubernetesEngine(instance).purge();
    });
    const reach = async () => {
      await inCluster('rollout', 'status', 'deployment/oz-runtime', '--timeout=180s');
      const address = await eventually('the service has an endpoint', async () => {
        const { items } = await get('-n', 'oz-runtime', 'endpointslices');
        return items[0]?.endpoints?.find(({ conditions }) => conditions.ready)?.addresses[0];
      });
      h.url = `http://${address}:8080`;
    };
    const inside = (...command) => inCluster('exec', 'deployment/oz-runtime', '--', ...command);
    await reach();
    const token = (await inside('cat', '/data/oz-runtime/token')).trim();
    h.request = (method, path, options) => Harness.prototype.request.call(h, method, path, { ...options, token });

    const id = await h.started({ script: 'echo before; until [ -e go ]; do sleep 0.2; done; sleep 2; echo after' });
    const { sandbox } = await h.inState(id, 'running');
    instance = sandbox.split('-')[1];
    await inCluster('rollout', 'restart', 'deployment/oz-runtime');
    await reach();
    await inside('/app/docker/entrypoint.sh', 'exec', id, '--', 'touch', 'go');
    t.hasStrict(await h.finished(id), { outcome: 'completed', report: { state: 'sent', via: 'cli' } });
    t.same([await h.logs(id), h.warp.received('started', id).length], ['before\nafter\n', 1]);
  },
);
