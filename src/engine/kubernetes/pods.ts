import { setTimeout as sleep } from 'node:timers/promises';
import { backOff, steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { LaunchError } from '../errors.js';
import type { Names } from '../names.js';
import { sandboxName } from '../sandbox-name.js';
import { readOutput } from '../sandboxes.js';
import { isQuotaFull, type KubernetesCapacity, schedulingTimeout } from './capacity.js';
import { ApiError, type KubernetesClient } from './client.js';
import type { FileConfigMaps } from './files.js';
import { podLog } from './logs.js';
import type { V1Pod } from './objects.js';
import { type Plan, podSpec } from './pod-spec.js';
import { type Fault, hasStopped, type PodState } from './pod-state.js';
import { type PodTemplate, readPodTemplate } from './pod-template.js';
import type { PodWatch } from './pod-watch.js';
import type { KubernetesWorkspaces } from './workspaces.js';

/** How long a node gets to show that a pod has ended, before the pod is deleted by force. */
export const END_MS = 20_000;
const PROBE_MS = 120_000;

interface Dependencies {
  client: KubernetesClient;
  watch: PodWatch;
  workspaces: KubernetesWorkspaces;
  files: FileConfigMaps;
  capacity: KubernetesCapacity;
  names: Names;
  settings: Settings;
}

/** Creates and removes pods, for sandboxes, the proxy and probes. */
export class Pods {
  readonly template: PodTemplate;
  readonly #probes = new Set<string>();

  constructor(private readonly deps: Dependencies) {
    this.template = readPodTemplate(deps.settings.kubernetes_pod_template);
  }

  /** Resolves once the pod's command has started. With `signal`, it gives up early. */
  async start(plan: Plan, signal?: AbortSignal): Promise<PodState> {
    try {
      await this.#submit(plan);
      return await this.#untilStarted(plan, signal);
    } finally {
      this.deps.capacity.update(plan, undefined);
    }
  }

  /** The wait for a node is timed apart from the wait for the quota, which may have taken the whole timeout. */
  #untilStarted(plan: Plan, signal: AbortSignal | undefined): Promise<PodState> {
    const { settings, watch, capacity } = this.deps;
    const since = steadyNow();
    const seeEvents = `See: kubectl events --for pod/${plan.name}`;
    let startBy: number | undefined;
    let retrying: { fault: Fault; until: number } | undefined;
    return watch.until(plan.name, (pod) => {
      signal?.throwIfAborted();
      if (!pod) throw new LaunchError('container_start', 'The pod was deleted as it started.', seeEvents);
      if (plan.alwaysPull && pod.imageId) return pod;
      capacity.update(plan, pod.unscheduled);

      // The kubelet tries a pull again, and its first error says more than the back-off that follows.
      if (pod.fault?.transient) retrying ??= { fault: pod.fault, until: steadyNow() + settings.pull_stall_timeout };
      else retrying = undefined;
      const fault = retrying?.fault ?? pod.fault;
      if (fault && (!retrying || steadyNow() > retrying.until))
        throw new LaunchError(fault.reason, fault.message, fault.hint);

      if (pod.status.state === 'running' ? pod.address : pod.status.state !== 'unstarted') return pod;
      if (pod.unscheduled) {
        if (steadyNow() <= since + settings.kubernetes_schedule_timeout) return undefined;
        throw schedulingTimeout(`No node can take the pod: ${pod.unscheduled}`, steadyNow() - since);
      }
      startBy ??= steadyNow() + settings.pull_timeout;
      if (steadyNow() <= startBy) return undefined;
      throw new LaunchError('container_start', 'The pod has a node, but did not start within pull_timeout.', seeEvents);
    });
  }

  /** True if the API server would keep a pod's image volumes. One without that feature drops them with no error. */
  async keepsImageVolumes(plan: Omit<Plan, 'name'>): Promise<boolean> {
    const body = this.#specOf({ ...plan, name: sandboxName(this.deps.names.instance, 'probe', plan.shape) });
    const kept = await this.deps.client.json<V1Pod>('POST', 'pods', { body, query: { dryRun: 'All' } });
    return kept.spec?.volumes?.some(({ image }) => image) ?? false;
  }

  /** Starts a pod that is not a sandbox, and removes it after `read`. */
  async probe<T>(plan: Omit<Plan, 'name'>, read: (pod: PodState) => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    const name = sandboxName(this.deps.names.instance, 'probe', plan.shape);
    this.#probes.add(name);
    try {
      return await read(await this.start({ ...plan, name, role: 'probe' }, signal));
    } finally {
      this.#probes.delete(name);
      await this.deps.client.delete('pods', name, { gracePeriodSeconds: 1 }).catch(() => undefined);
    }
  }

  /** All that a probe prints, once it has ended. */
  async outputOf({ name }: PodState): Promise<string> {
    await this.deps.watch.waitFor(name, PROBE_MS, hasStopped);
    return readOutput(podLog(this.deps.client, await this.deps.watch.fetch(name), { follow: false }));
  }

  async sweepProbes(all: PodState[]): Promise<void> {
    for (const { name, role } of all) if (role === 'probe' && !this.#probes.has(name)) await this.remove(name);
  }

  /** A pod that is deleted by force may run on for a while, so that is only for a node that does not answer. */
  async remove(name: string): Promise<void> {
    const { client, watch } = this.deps;
    await client.delete('pods', name, { gracePeriodSeconds: 1 });
    const isGone = await watch.waitFor(name, END_MS, (pod) => !pod);
    if (!isGone) await client.delete('pods', name, { gracePeriodSeconds: 0 });
  }

  #specOf(plan: Plan): V1Pod {
    return podSpec(plan, this.deps.names, this.deps.settings, this.template);
  }

  /** Creates the pod. A full quota or a server error, such as a failed webhook, is retried until the timeout. */
  async #submit(plan: Plan): Promise<void> {
    const { client, settings, workspaces, files, capacity } = this.deps;
    const since = steadyNow();
    // A full quota stays the cause of the wait, even if a later attempt meets a server error, or a conflict with another
    // request that updates the quota's usage.
    let fullQuota: string | undefined;
    for (let attempt = 0; ; attempt++) {
      try {
        if (plan.shape.keepsWorkspace && !plan.shape.workspaceOf) await workspaces.create(plan.name);
        const body = this.#specOf({ ...plan, files: await files.ensure(plan.shape.files) });
        await client.json('POST', 'pods', { body, query: { fieldValidation: 'Strict' } });
        return;
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // An attempt that was answered with an error may have made the pod all the same.
        if (attempt > 0 && error.reason === 'AlreadyExists') return;
        const message = `Kubernetes refused the pod: ${error.message}`;
        const hint = "Check kubernetes_pod_template, and the namespace's policies and quotas. Run: oz-runtime doctor";
        if (isQuotaFull(error.message)) fullQuota = message;
        else if (error.reason !== 'Conflict' && error.status < 500)
          throw new LaunchError('container_create', message, hint);
        const timedOut = steadyNow() > since + settings.kubernetes_schedule_timeout;
        if (timedOut && fullQuota) throw schedulingTimeout(fullQuota, steadyNow() - since);
        if (timedOut) throw new LaunchError('unschedulable', message, hint);
        capacity.update(plan, error.message);
        await sleep(backOff(attempt, 250, 5000));
      }
    }
  }
}
