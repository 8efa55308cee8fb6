import { Type } from 'typebox';
import { Value } from 'typebox/value';
import { firstFault } from '../../config/fault.js';
import { readYaml, SettingsError } from '../../config/yaml-file.js';
import type { V1Container, V1ObjectMeta, V1PodSpec } from './objects.js';
import { CONTAINER } from './pod-state.js';

export interface PodTemplate {
  metadata: Pick<V1ObjectMeta, 'labels' | 'annotations'>;
  spec: Partial<V1PodSpec>;
  container: Partial<V1Container>;
}

/** The runtime's guarantees depend on these fields. A template may repeat them, but not change them. */
export const FIXED_SPEC = {
  restartPolicy: 'Never',
  automountServiceAccountToken: false,
  enableServiceLinks: false,
  shareProcessNamespace: true,
  hostNetwork: false,
  hostPID: false,
} as const;
const OWN_FIELDS = [
  'image',
  'imagePullPolicy',
  'command',
  'args',
  'workingDir',
  'stdin',
  'stdinOnce',
  'tty',
  'terminationMessagePolicy',
  'livenessProbe',
  'startupProbe',
];

const { Optional } = Type;
const Words = Optional(Type.Record(Type.String(), Type.String()));
const Objects = Optional(Type.Array(Type.Object({})));
// The rest is checked by the API server, which is told to refuse fields that it does not know.
const Written = Type.Object(
  {
    apiVersion: Optional(Type.String()),
    kind: Optional(Type.Literal('Pod')),
    metadata: Optional(Type.Object({ labels: Words, annotations: Words })),
    spec: Optional(
      Type.Object({ containers: Objects, initContainers: Objects, volumes: Objects, tolerations: Objects }),
    ),
  },
  { additionalProperties: false },
);

export function readPodTemplate(path: string | undefined): PodTemplate {
  const written = path ? readYaml(path, 'kubernetes_pod_template', { schema: 'core', merge: true }) : {};
  const refuse = (message: string): never => {
    throw new SettingsError(`${path}: ${message}.`);
  };
  if (!Value.Check(Written, written)) {
    const { field, message } = firstFault(Value.Errors(Written, written));
    refuse(`${field} ${message}. A pod template has the metadata and the spec of a Pod`);
  }
  const { metadata = {}, spec: { containers = [], ...spec } = {} } = written as {
    metadata?: V1ObjectMeta;
    spec?: Partial<V1PodSpec>;
  };
  const [container = { name: CONTAINER }] = containers;
  if (containers.length > 1 || container.name !== CONTAINER)
    refuse(`spec.containers may hold only "${CONTAINER}". Put others in initContainers, with restartPolicy Always`);
  for (const [field, value] of Object.entries(FIXED_SPEC)) {
    if (((spec as Record<string, unknown>)[field] ?? value) !== value) refuse(`spec.${field} must be ${String(value)}`);
  }
  const taken = OWN_FIELDS.find((field) => field in container);
  if (taken) refuse(`spec.containers[0].${taken} is the runtime's to set. Remove it`);
  return { metadata: { labels: metadata.labels, annotations: metadata.annotations }, spec, container };
}
