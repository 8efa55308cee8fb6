import type { Settings } from '../../config/settings.js';
import { parseReference } from '../../image-names/reference.js';
import { mapImage } from '../../image-names/rules.js';
import { isRoot } from '../images.js';
import type { Names } from '../names.js';
import { type Shape, WORKSPACE } from '../sandboxes.js';
import type { V1Container, V1Pod, V1Toleration, V1Volume } from './objects.js';
import { CONTAINER, FILES_VOLUME, OFFLINE_LABEL } from './pod-state.js';
import { FIXED_SPEC, type PodTemplate } from './pod-template.js';
import { script } from './scripts.js';

const TOOLS = '/.oz/tools';
const TARGET = '/.oz/target';
/** What the Oz CLI needs to upload a snapshot when its pod is evicted. */
const GRACE_MS = 200_000;

type Resources = V1Container['resources'];
type SecurityContext = V1Container['securityContext'];

/** A pod that is to be made. Those that are not sandboxes have a `role` of their own. */
export interface Plan {
  name: string;
  shape: Shape;
  command: string[];
  role?: 'proxy' | 'probe';
  /** The ConfigMap that holds the shape's files, each under its index. */
  files?: string;
  imageVolumes?: boolean;
  alwaysPull?: boolean;
}

/** The volumes, mounts and init containers that one feature, such as a sidecar, adds to a pod. */
interface Part {
  volumes?: V1Volume[];
  mounts?: V1Container['volumeMounts'];
  inits?: Pick<V1Container, 'name' | 'image' | 'command' | 'volumeMounts'>[];
}

/** The helper image's full name. CRI-O does not assume a registry. */
export function helperImage(settings: Settings): string {
  const name = mapImage(settings.kubernetes_helper_image, settings.image_mappings);
  return parseReference(name)?.canonical ?? name;
}

/** The kubelet expands `$(NAME)` in a command, and turns `$$` into `$`. */
const verbatim = (command: string[] = []): string[] => command.map((word) => word.replaceAll('$', () => '$$'));

function sidecarParts({ shape, imageVolumes }: Plan, helper: string): Part[] {
  const tools = { name: 'oz-tools', mountPath: TOOLS };
  const parts = shape.sidecars.map(({ image, path, writable }, index): Part => {
    const name = `oz-sidecar-${index}`;
    const mounts = [{ name, mountPath: path, readOnly: !writable }];
    if (imageVolumes && !writable) return { mounts, volumes: [{ name, image: { reference: image.id } }] };
    const command = script('copy-sidecar.sh', [`${TOOLS}/busybox`], [`${TOOLS}/busybox`, 'sh']);
    const volumeMounts = [
      { ...tools, readOnly: true },
      { name, mountPath: TARGET },
    ];
    return { mounts, volumes: [{ name, emptyDir: {} }], inits: [{ name, image: image.id, command, volumeMounts }] };
  });
  if (!parts.some(({ inits }) => inits)) return parts;
  const command = ['/bin/busybox', 'cp', '/bin/busybox', TOOLS];
  const init = { name: tools.name, image: helper, command, volumeMounts: [tools] };
  return [{ volumes: [{ name: tools.name, emptyDir: {} }], inits: [init] }, ...parts];
}

function workspacePart({ name: pod, shape, role }: Plan, user: string): Part {
  const claimName = shape.workspaceOf ?? (shape.keepsWorkspace ? pod : undefined);
  // Root can write to the container's own /workspace, which spares an init container.
  if (role || shape.role !== 'agent' || (!claimName && isRoot(user))) return {};
  const name = 'oz-workspace';
  // The workspace is a subfolder of the claim, because the top of a new disk has lost+found in it.
  const mount = { name, subPath: claimName && 'workspace' };
  const seed = {
    name,
    image: shape.image.id,
    command: script('seed-workspace.sh', [user || '0']),
    volumeMounts: [{ ...mount, mountPath: TARGET }],
  };
  return {
    volumes: [claimName ? { name, persistentVolumeClaim: { claimName } } : { name, emptyDir: {} }],
    mounts: [{ ...mount, mountPath: WORKSPACE }],
    inits: shape.workspaceOf ? [] : [seed],
  };
}

function filesPart({ shape: { files = [] }, files: configMap }: Plan): Part {
  if (!configMap) return {};
  const items = files.map(({ executable }, index) => ({
    key: `${index}`,
    path: `${index}`,
    mode: executable ? 0o755 : 0o644,
  }));
  return {
    volumes: [{ name: FILES_VOLUME, configMap: { name: configMap, items } }],
    mounts: files.map(({ path }, index) => ({
      name: FILES_VOLUME,
      mountPath: path,
      subPath: `${index}`,
      readOnly: true,
    })),
  };
}

function resourcesOf({ memory, cpus }: Shape, settings: Settings, given: Resources = {}): Resources {
  const share = (part: number): Record<string, string> => ({
    memory: `${Math.ceil(memory * part)}`,
    ...(cpus && { cpu: `${Math.ceil(cpus * 1000 * part)}m` }),
    ...(settings.disk_quota && { 'ephemeral-storage': `${Math.ceil(settings.disk_quota * part)}` }),
  });
  return {
    ...given,
    limits: { ...given.limits, ...share(1) },
    requests: { ...given.requests, ...share(settings.kubernetes_request_percent / 100) },
  };
}

function securityOf({ shape, role }: Plan, strict: boolean, given: SecurityContext = {}): SecurityContext {
  if (strict || role) return { ...given, allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  if (!shape.offline) return given;
  // The proxy identifies a sandbox by its address, which a raw socket could forge.
  return { ...given, capabilities: { ...given.capabilities, drop: [...(given.capabilities?.drop ?? []), 'NET_RAW'] } };
}

function tolerationsOf(settings: Settings, given: V1Toleration[] = []): V1Toleration[] {
  const tolerationSeconds = Math.ceil(settings.kubernetes_node_timeout / 1000);
  const keys = ['unreachable', 'not-ready'].map((taint) => `node.kubernetes.io/${taint}`);
  const unset = keys.filter((key) => !given.some((toleration) => toleration.key === key));
  return [...given, ...unset.map((key) => ({ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds }))];
}

function pullPolicyOf({ alwaysPull }: Plan, settings: Settings): string {
  if (alwaysPull) return 'Always';
  // An id is a digest, so whatever a node has under it is right.
  return settings.pull_policy === 'never' ? 'Never' : 'IfNotPresent';
}

export function podSpec(plan: Plan, names: Names, settings: Settings, template: PodTemplate): V1Pod {
  const { name, shape, role } = plan;
  const { metadata, spec, container } = template;
  const { runAsUser, runAsNonRoot } = { ...spec.securityContext, ...container.securityContext };
  const strict = settings.hardening === 'strict';
  const sharedMemory: Part = {
    volumes: [{ name: 'oz-shm', emptyDir: { medium: 'Memory', sizeLimit: `${settings.shm_size}` } }],
    mounts: [{ name: 'oz-shm', mountPath: '/dev/shm' }],
  };
  const workspace = workspacePart(plan, runAsUser === undefined ? shape.image.user : `${runAsUser}`);
  const parts = [sharedMemory, workspace, ...sidecarParts(plan, helperImage(settings)), filesPart(plan)];
  const common = {
    imagePullPolicy: pullPolicyOf(plan, settings),
    resources: resourcesOf(shape, settings, container.resources),
    securityContext: securityOf(plan, strict, container.securityContext),
  };
  const mayBeRoot = !strict && !runAsNonRoot && !runAsUser;
  const inits = parts
    .flatMap((part) => part.inits ?? [])
    .map((init) => ({
      ...init,
      ...common,
      command: verbatim(init.command),
      workingDir: '/',
      securityContext: { ...common.securityContext, ...(mayBeRoot && { runAsUser: 0 }) },
      terminationMessagePolicy: 'FallbackToLogsOnError',
    }));
  const main: V1Container = {
    ...container,
    ...common,
    name: CONTAINER,
    image: shape.image.id,
    command: verbatim(role ? plan.command : script('start.sh', plan.command)),
    workingDir: !role && shape.role === 'agent' ? WORKSPACE : '/',
    ...(!role && { stdin: true, stdinOnce: true }),
    volumeMounts: [...parts.flatMap((part) => part.mounts ?? []), ...(container.volumeMounts ?? [])],
  };
  const labels = { ...names.labels(role ?? shape.role), ...(shape.offline && { [OFFLINE_LABEL]: 'true' }) };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { ...metadata.labels, ...labels }, annotations: metadata.annotations },
    spec: {
      runtimeClassName: settings.oci_runtime,
      terminationGracePeriodSeconds: Math.ceil((settings.cancel_grace ?? GRACE_MS) / 1000),
      ...spec,
      ...FIXED_SPEC,
      // RuntimeDefault matches Docker's default. Without it, a pod has no system call filter at all.
      securityContext: { seccompProfile: { type: 'RuntimeDefault' }, ...spec.securityContext },
      tolerations: tolerationsOf(settings, spec.tolerations),
      initContainers: [...inits, ...(spec.initContainers ?? [])],
      containers: [main],
      volumes: [...parts.flatMap((part) => part.volumes ?? []), ...(spec.volumes ?? [])],
    },
  };
}
