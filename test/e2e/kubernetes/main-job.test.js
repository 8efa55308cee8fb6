import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import t from 'tap';
import { MAIN } from '#src/demo/server-process.js';
import { eventually } from '../../support/eventually.js';
import { get, kubectl, push, pushed, startOnCluster, template } from './cluster.js';
import { image } from '../../support/images.js';

const h = await startOnCluster(t, {
  pull_policy: 'always',
  standbys: 1,
  cancel_grace: '20s',
  kubernetes_pod_template: template({
    metadata: { labels: { team: 'platform' } },
    spec: {
      nodeSelector: { 'kubernetes.io/os': 'linux' },
      tolerations: [{ key: 'agents', operator: 'Exists' }],
      containers: [{ name: 'agent', env: [{ name: 'FROM_TEMPLATE', value: 'yes' }] }],
    },
  }),
});
const standbys = (count) => eventually('standbys are ready', async () => (await h.get('/v1/status')).standbys >= count);
const fromStandby = async (id) => (await h.events(id)).find(({ type }) => type === 'sandbox_assigned').detail.standby;

await t.test('a run gets its sidecars, is logged and reported through the CLI, and leaves no pod', async (t) => {
  const scratch = await pushed('scratch', { busybox: false, files: { '.hidden': 'from scratch\n' } });
  const payload = h.payload({
    script: 'pwd; echo wrong >&2; cat /mnt/x/.hidden; echo $FROM_TEMPLATE $WARP_API_KEY; exit 3',
  });
  payload.sidecars.push({ image: scratch, mount_path: '/mnt/x', read_write: false });
  const run = await h.finished(await h.send(payload));
  t.hasStrict(run, { outcome: 'failed', exit_code: 3, report: { state: 'sent', via: 'cli' } });
  t.match(await h.logs(run.run_id), /^\/workspace\nwrong\nfrom scratch\nyes (?!key-).*\n$/);
  t.equal(run.images[0].id, h.images.image.replace(':latest', `@${await push(h.images.image)}`));
  t.match(h.lines.join(), 'sidecars are copied', 'this cluster drops image volumes');
  const { sandbox } = (await h.events(run.run_id)).find(({ type }) => type === 'sandbox_assigned').detail;
  await eventually('its pod is removed', async () => !(await kubectl('get', 'pods', '-o', 'name')).includes(sandbox));
});

await t.test('a pod has its limits and the template, and no token, link or secret; nor has etcd', async (t) => {
  const payload = h.payload({
    script: 'ls /var/run/secrets; idle',
    extra: { instance_shape: { vcpus: 1, memory_gb: 1 } },
  });
  const id = await h.send(payload);
  const { metadata, spec } = await get('pod', (await h.inState(id, 'running')).sandbox);
  t.hasStrict(spec, {
    restartPolicy: 'Never',
    enableServiceLinks: false,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
  });
  t.same(spec.containers[0].resources, {
    limits: { cpu: '1', memory: `${2 ** 30}` },
    requests: { cpu: '250m', memory: `${2 ** 28}` },
  });
  t.same([metadata.labels.team, spec.tolerations[0].key], ['platform', 'agents']);
  t.match(await eventually('it has looked for a token', () => h.logs(id)), 'No such file');

  const etcd = spawnSync('etcdctl', ['get', '--prefix', ''], { maxBuffer: 2 ** 28 }).stdout;
  t.ok(etcd.includes(metadata.name), 'this is what etcd holds');
  for (const secret of [payload.env.WARP_API_KEY, payload.env.WARP_WORKLOAD_TOKEN]) t.notOk(etcd.includes(secret));

  const env = { ...process.env, OZ_RUNTIME_DATA_DIR: h.settings.data_dir, OZ_RUNTIME_TOKEN: h.settings.token };
  const entered = spawnSync('node', [MAIN, 'exec', id, '--', 'sh', '-c', 'pwd; exit 4'], { env, encoding: 'utf8' });
  t.hasStrict(entered, { status: 4, stdout: '/workspace\n' }, 'oz-runtime exec enters it');
  await h.cancel(id, { force: true });
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', exit_code: 137 });
});

await t.test(
  'an agent in a standby outlives a crash, loses no output, and gets one SIGTERM across another',
  async (t) => {
    await h.run();
    await standbys(3);
    const script = 'for i in $(seq 40); do echo $i; sleep 0.1; done; idle';
    const id = await h.started({ script, env: { STAND_IN_SNAPSHOT_SECS: '5' } });
    t.ok(await fromStandby(id));
    await eventually('it prints', () => h.logs(id));
    await h.restart();
    await eventually('it has counted', async () => (await h.logs(id)).includes('40'));
    await h.cancel(id);
    await h.warp.until('signal', id);
    await h.restart();
    t.hasStrict(await h.finished(id), { outcome: 'cancelled', exit_code: 0, report: { state: 'sent', via: 'cli' } });
    t.equal(
      await h.logs(id),
      `${Array.from({ length: 40 }, (_, index) => index + 1).join('\n')}\nUploading a snapshot\n`,
    );
    t.same([h.warp.received('started', id).length, h.warp.received('signal', id).length, h.reports(id)], [1, 1, [{}]]);
  },
);

await t.test('a tag that has moved never runs stale from a standby, and its ENTRYPOINT wraps the agent', async (t) => {
  const name = await pushed('moving', { files: { version: 'old\n' } });
  const options = { image: name, script: 'cat /version; echo "$WRAPPED"' };
  const before = await h.run(options);
  await standbys(1);
  await push(await image('moving', { files: { version: 'new\n' }, changes: ['ENTRYPOINT ["env", "WRAPPED=yes"]'] }));
  const after = await h.run(options);
  t.same([before.log, after.log, await fromStandby(after.run_id)], ['old\n\n', 'new\nyes\n', false]);
  t.not(after.images[0].id, before.images[0].id);
});

await t.test('an agent whose shell cannot be reached is still stopped by its kubelet', async (t) => {
  const id = await h.started({ script: 'rm /dev/shm/.pid; echo ready; idle' });
  await eventually('it is ready', () => h.logs(id));
  await h.cancel(id);
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', exit_code: 0 });
  t.equal(h.warp.received('signal', id).length, 1);
});

await t.test('where only the nodes have a login, one of them finds the digest', async (t) => {
  const refusing = createServer((_, response) => response.writeHead(401).end()).listen(5001, '127.0.0.1');
  t.teardown(() => refusing.close().closeAllConnections());
  const name = await pushed('nodes-only', { changes: ['USER agent'] });
  const there = name.replace(':5000', ':5001');
  const trusting = await startOnCluster(t, { image_entrypoint: false });
  const run = await trusting.run({ image: there, script: 'touch x && id -u' });
  t.hasStrict(run, { outcome: 'completed', log: '1234\n' });
  t.match(run.images[0].id, `@${await push(name)}`);
});

await t.test('runs work under the restricted Pod Security Standard', async (t) => {
  await kubectl('label', '--overwrite', 'namespace', 'oz-runs', 'pod-security.kubernetes.io/enforce=restricted');
  t.teardown(() =>
    kubectl('label', '--overwrite', 'namespace', 'oz-runs', 'pod-security.kubernetes.io/enforce=baseline'),
  );
  const kubernetes_pod_template = template({ spec: { securityContext: { runAsNonRoot: true, runAsUser: 1000 } } });
  const strict = await startOnCluster(t, { hardening: 'strict', kubernetes_pod_template });
  const run = await strict.run({ script: 'touch x && id -u' });
  t.hasStrict(run, { outcome: 'completed', log: '1000\n', report: { via: 'cli' } });
});

await t.test('doctor tries a pod, and names the rights that are missing', async (t) => {
  const doctor = (more) => {
    const env = { ...process.env, OZ_RUNTIME_CONFIG: `${h.folder}/settings.yaml`, ...more };
    return JSON.parse(spawnSync('node', [MAIN, 'doctor', '--json'], { env, encoding: 'utf8' }).stdout);
  };
  const { ok, checks } = doctor();
  const check = (name) => checks.find((one) => one.name === name);
  t.ok(ok, JSON.stringify(checks));
  t.match(check('engine'), { result: 'ok', detail: /^Kubernetes v1.* namespace oz-runs$/ });
  t.match([check('sandbox'), check('sidecar'), check('workspace')], Array(3).fill({ result: 'ok' }));
  t.match(check('isolation'), { result: 'warn', detail: /can reach each other/, fix: /enforces NetworkPolicy/ });
  t.notMatch(await kubectl('get', 'pods,pvc,configmaps', '-o', 'name'), /oz-dr/, 'it leaves nothing');

  const elsewhere = doctor({ OZ_RUNTIME_KUBERNETES_NAMESPACE: 'default' });
  t.notOk(elsewhere.ok);
  t.match(JSON.stringify(elsewhere.checks), /may not create pods, get pods.*rbac.yaml/);
  t.notMatch(JSON.stringify(elsewhere), /token: (\S+)\}/.exec(readFileSync(process.env.KUBECONFIG, 'utf8'))[1]);
});
