import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parseAllDocuments } from 'yaml';
import { RIGHTS } from '#src/engine/kubernetes/namespace.js';
import { readPod } from '#src/engine/kubernetes/pod-state.js';
import { readPodTemplate } from '#src/engine/kubernetes/pod-template.js';
import { endingOf } from '#src/runs/lifecycle/ending.js';

const RUNNING = { running: {} };
const exit = (exitCode, reason) => ({ terminated: { exitCode, reason } });
const target = (reason) => [{ type: 'DisruptionTarget', status: 'True', reason, message: reason }];
const SILENT = [
  { type: 'Ready', status: 'False' },
  { type: 'ContainersReady', status: 'True' },
];
const pod = (phase, state, { deleted, restartCount, ...status } = {}) => ({
  metadata: { deletionTimestamp: deleted && '2027-01-01T00:00:00Z' },
  spec: { nodeName: 'node', containers: [{}] },
  status: { phase, containerStatuses: [{ name: 'agent', state, restartCount }], ...status },
});

const ENDINGS = [
  ['exit 0', pod('Succeeded', exit(0)), 'completed'],
  ['OOMKilled with exit 0', pod('Succeeded', exit(0, 'OOMKilled')), 'completed'],
  ['OOMKilled', pod('Failed', exit(137, 'OOMKilled')), 'container_oom'],
  ['an exit whose reason may still come', pod('Running', exit(0)), 'running'],
  [
    'evicted by its kubelet',
    pod('Failed', exit(137, 'ContainerStatusUnknown'), { reason: 'Evicted' }),
    'container_evicted',
  ],
  [
    'preempted',
    pod('Succeeded', exit(0), { deleted: true, conditions: target('PreemptionByScheduler') }),
    'container_evicted',
  ],
  ['its node shut down', pod('Failed', exit(0), { conditions: target('TerminationByKubelet') }), 'container_evicted'],
  [
    'an eviction that did not happen',
    pod('Succeeded', exit(0), { conditions: target('EvictionByEvictionAPI') }),
    'completed',
  ],
  ['being deleted', pod('Running', RUNNING, { deleted: true }), 'running'],
  ['deleted, exit 0', pod('Succeeded', exit(0), { deleted: true }), 'container_deleted'],
  ['on a silent node', pod('Running', RUNNING, { conditions: SILENT }), 'running'],
  ['given up on a silent node', pod('Running', RUNNING, { deleted: true, conditions: SILENT }), 'container_lost'],
  ['its node was deleted', pod('Failed', RUNNING, { conditions: target('DeletionByPodGC') }), 'container_lost'],
  ['its node was rebooted', pod('Failed', exit(255, 'Unknown')), 'container_lost'],
  ['started again by its kubelet', pod('Running', RUNNING, { restartCount: 1 }), 'container_lost'],
];

for (const [name, seen, expected] of ENDINGS) {
  const { status } = readPod(seen);
  const ending = status.state !== 'running' && endingOf({ stop_reason: null, kill_at: null, spec: {} }, status);
  t.equal(ending ? (ending.failure?.reason ?? ending.outcome) : 'running', expected, name);
}

t.test('a pod template is read as people save it, and cannot undo a promise', async (t) => {
  const read = (text) => readPodTemplate(join(t.testdir({ 'pod.yaml': text }), 'pod.yaml'));
  t.same(read('\ufeffspec:\r\n  priority: 5\r\n  restartPolicy: Never\r\n').spec, {
    priority: 5,
    restartPolicy: 'Never',
  });
  t.same(read('# Nothing yet.\n').spec, {});
  t.throws(() => read('nodeSelector: {a: b}'), /nodeSelector.*has the metadata and the spec/);
  t.throws(() => read('spec: {restartPolicy: Always}'), /spec.restartPolicy must be Never/);
  t.throws(() => read('spec: {automountServiceAccountToken: true}'), /must be false/);
  t.throws(() => read('spec: {containers: [{name: task}]}'), /may hold only "agent"/);
  t.throws(() => read('spec: {containers: [{name: agent, image: x}]}'), /image is the runtime's to set/);
  t.throws(() => read('spec: {tolerations: {key: a}}'), /tolerations must be/);
  t.throws(() => readPodTemplate('/no/such.yaml'), /kubernetes_pod_template: cannot read/);
});

t.test('the shipped role grants just what the engine asks for', async (t) => {
  const objects = parseAllDocuments(readFileSync('deploy/kubernetes/rbac.yaml', 'utf8')).map((one) => one.toJS());
  const { rules } = objects.find(({ kind }) => kind === 'Role');
  t.strictSame(
    Object.fromEntries(rules.flatMap(({ resources, verbs }) => resources.map((name) => [name, verbs]))),
    RIGHTS,
  );
  t.same(
    objects.map(({ kind }) => kind),
    ['ServiceAccount', 'Role', 'RoleBinding'],
  );
});
