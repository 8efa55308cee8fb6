import type { LaunchError } from '../errors.js';
import { ROLE_LABEL } from '../names.js';
import type { Disruption, SandboxStatus } from '../sandboxes.js';
import type { V1ContainerStatus, V1Pod, V1PodCondition } from './objects.js';

/** The name of a pod's one container, whatever its role. */
export const CONTAINER = 'agent';
export const OFFLINE_LABEL = 'oz-runtime.offline';
export const SIGNALLED_ANNOTATION = 'oz-runtime.signalled';
export const FILES_VOLUME = 'oz-files';

/** All that is kept of a pod. */
export interface PodState {
  name: string;
  role: string;
  offline: boolean;
  address?: string;
  /** The ConfigMap with its files. */
  files?: string;
  /** The image's digest, as the node reports it. */
  imageId?: string;
  status: SandboxStatus;
  /** This is set as soon as the pod is evicted or deleted, while it may still run. */
  disruption?: Disruption;
  /** Its node has stopped answering, so `status` is only the last that was heard. */
  silent: boolean;
  /** Its status may hide that the kubelet stopped it, as it can with a disk limit or an injected container. */
  stopsQuietly: boolean;
  /** Why it has no node yet. */
  unscheduled?: string;
  /** Why it will not start. */
  fault?: Fault;
}

/** A `transient` fault may go away when the kubelet tries again. */
export type Fault = Pick<LaunchError, 'reason' | 'message' | 'hint'> & { transient?: boolean };

const PULL_FAILED = /^(ErrImagePull|ImagePullBackOff|RegistryUnavailable|ImageInspectError)$/;
const UNPULLABLE = /^(ErrImageNeverPull|InvalidImageName|SignatureValidationFailed)$/;
const REFUSED = /not found|manifest unknown|name unknown|unauthorized|authorization failed|denied|forbidden|no match/i;
const NEEDS_SHELL = "The task image needs a /bin/sh for its node's platform.";

export const hasStopped = (pod: PodState | undefined): boolean => pod?.status.state !== 'running';

const conditionOf = (pod: V1Pod, type: string): V1PodCondition | undefined =>
  pod.status?.conditions?.find((condition) => condition.type === type);

/** When a node stops answering, the control plane sets its pods' `Ready` to false, and changes nothing else. */
function isSilent(pod: V1Pod): boolean {
  const ready = conditionOf(pod, 'Ready');
  const overruled = ready?.status === 'False' && ready.reason !== 'ReadinessGatesNotReady';
  return overruled && conditionOf(pod, 'ContainersReady')?.status === 'True';
}

function disruptionOf(pod: V1Pod, main: V1ContainerStatus | undefined): Disruption | undefined {
  const { reason, message = '' } = pod.status ?? {};
  const node = pod.spec?.nodeName ?? 'It';
  const target = conditionOf(pod, 'DisruptionTarget');
  const deleted = pod.metadata?.deletionTimestamp !== undefined;
  if (deleted && isSilent(pod)) return { kind: 'node_lost', detail: `${node} stopped answering.` };
  if (target?.reason === 'DeletionByPodGC') return { kind: 'node_lost', detail: `${node} has left the cluster.` };
  if (reason === 'Evicted') return { kind: 'evicted', detail: message.trim() };
  // The DisruptionTarget condition is set before an eviction, which may then not happen.
  if (target?.status === 'True' && (deleted || target.reason === 'TerminationByKubelet'))
    return { kind: 'evicted', detail: target.message ?? '' };
  if (deleted) return { kind: 'deleted', detail: '' };
  // A kubelet that has lost its records may restart even a pod that forbids it, and the new container is empty.
  if (main?.restartCount || /Unknown$/.test(main?.state?.terminated?.reason ?? ''))
    return { kind: 'node_lost', detail: `${node} was restarted.` };
  return undefined;
}

function statusOf(pod: V1Pod, main: V1ContainerStatus | undefined, disruption: Disruption | undefined): SandboxStatus {
  const { phase, reason } = pod.status ?? {};
  const signalled =
    !!disruption || reason === 'DeadlineExceeded' || !!pod.metadata?.annotations?.[SIGNALLED_ANNOTATION];
  const over = phase === 'Succeeded' || phase === 'Failed';
  const ended = main?.state?.terminated;
  if (disruption?.kind === 'node_lost') return { state: 'gone', disruption };
  // The reason for an eviction comes with the phase, after the exit. An injected container would hold the phase up.
  if (ended && (over || (pod.spec?.containers.length ?? 0) > 1)) {
    const { exitCode, finishedAt } = ended;
    const stoppedAt = new Date(finishedAt ?? Date.now()).getTime();
    const oomKilled = ended.reason === 'OOMKilled';
    return { state: 'stopped', signalled, exitCode, oomKilled, stoppedAt, ...(disruption && { disruption }) };
  }
  if (over) return { state: 'gone', disruption };
  if (ended ?? main?.state?.running) return { state: 'running', signalled };
  return main?.lastState?.terminated ? { state: 'gone', disruption } : { state: 'unstarted' };
}

function containerFault({ name, image, state }: V1ContainerStatus): Fault | undefined {
  const { reason = '', message = '' } = state?.waiting ?? state?.terminated ?? {};
  // A kubelet limits its own rate of pulls, and tries again.
  if ((UNPULLABLE.test(reason) || PULL_FAILED.test(reason)) && !message.includes('QPS exceeded')) {
    const hint =
      "Check the image's name, that the nodes can reach the registry, and the pod template's imagePullSecrets.";
    const transient = PULL_FAILED.test(reason) && !REFUSED.test(message);
    return { reason: 'image_pull', message: `A node cannot pull ${image}: ${message}`, hint, transient };
  }
  if (/^CreateContainer(Config)?Error$/.test(reason))
    return { reason: 'container_create', message, hint: 'Check kubernetes_pod_template.' };
  const exitCode = state?.terminated?.exitCode;
  if (!exitCode || (name === CONTAINER && !/^(StartError|ContainerCannotRun)$/.test(reason))) return undefined;
  const words = message.trim() || `${reason} (exit code ${exitCode})`;
  if (!/^oz-(sidecar|tools)/.test(name))
    return { reason: 'container_start', message: `The container ${name} cannot start: ${words}`, hint: NEEDS_SHELL };
  const hint = "Check the node's free disk, and that kubernetes_helper_image has a static /bin/busybox.";
  return { reason: 'sidecar_prep', message: `Cannot copy from ${image}: ${words}`, hint };
}

function faultOf(pod: V1Pod, disruption: Disruption | undefined): Fault | undefined {
  const { initContainerStatuses = [], containerStatuses = [], phase, reason, message } = pod.status ?? {};
  const hint = "See the namespace's events.";
  if (disruption) {
    const words = `The pod was ${disruption.kind.replace('node_', '')} as it started. ${disruption.detail}`;
    return { reason: 'container_start', message: words.trim(), hint };
  }
  const refused = phase === 'Failed' && reason ? `Its node refused the pod: ${message ?? reason}` : undefined;
  if (refused) return { reason: 'container_start', message: refused, hint };
  return [...initContainerStatuses, ...containerStatuses].map(containerFault).find(Boolean);
}

export function readPod(pod: V1Pod): PodState {
  const { name = '', labels = {} } = pod.metadata ?? {};
  const main = pod.status?.containerStatuses?.find((container) => container.name === CONTAINER);
  const disruption = disruptionOf(pod, main);
  return {
    name,
    role: labels[ROLE_LABEL] ?? '',
    offline: OFFLINE_LABEL in labels,
    address: pod.status?.podIP,
    files: pod.spec?.volumes?.find((volume) => volume.name === FILES_VOLUME)?.configMap?.name,
    imageId: main?.imageID,
    status: statusOf(pod, main, disruption),
    disruption,
    silent: isSilent(pod),
    stopsQuietly:
      (pod.spec?.containers.length ?? 0) > 1 ||
      !!pod.spec?.containers[0]?.resources?.limits?.['ephemeral-storage'] ||
      !!pod.spec?.volumes?.some(({ emptyDir }) => emptyDir?.sizeLimit && !emptyDir.medium),
    unscheduled: pod.spec?.nodeName
      ? undefined
      : (conditionOf(pod, 'PodScheduled')?.message ?? 'no scheduler has taken it'),
    fault: faultOf(pod, disruption),
  };
}
