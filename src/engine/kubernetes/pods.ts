import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EngineCapacity } from '../engine.js';
import { EngineUnavailable, LaunchError, NoCapacity } from '../errors.js';
import { sandboxName } from '../sandbox-name.js';
import type { Shape } from '../sandboxes.js';
import { ApiError, type KubernetesClient, tolerate } from './client.js';
import { podLog } from './logs.js';
import { type Plan, podSpec } from './pod-spec.js';
import { type Fault, type PodState, SIGNALLED_ANNOTATION } from './pod-state.js';
import { type PodTemplate, readPodTemplate } from './pod-template.js';
import type { PodWatch } from './pod-watch.js';
import { script } from './scripts.js';
import { Session } from './session.js';
import type { KubernetesSettings } from './settings.js';
import type { Stores } from './stores.js';

/** How long a node gets to show that a pod has ended, before the pod is dealt with more roughly. */
const END_MS = 20_000;
const PROBE_MS = 120_000;
const NO_ROOM = 'Add room, lower max_runs or memory, or raise kubernetes_schedule_timeout.';

/** The scheduler's and a quota's words for what running pods use up. A claim outlives its pod. */
const FULL = /Insufficient |Too many pods|exceeded quota: (?!.*(persistentvolumeclaims|requests\.storage)=)/;

function unschedulable(message: string, since: number): LaunchError {
  if (/PersistentVolumeClaim|persistent volume/.test(message))
    return new LaunchError('unschedulable', message, 'Check kubernetes_storage_class.');
  return FULL.test(message)
    ? new NoCapacity(message, NO_ROOM, since)
    : new LaunchError('unschedulable', message, NO_ROOM);
}

interface Dependencies {
  client: KubernetesClient;
  watch: PodWatch;
  stores: Stores;
  instance: string;
  settings: KubernetesSettings;
}

/** Makes, signals and removes pods. */
export class Pods implements EngineCapacity {
  readonly #template: PodTemplate;
  readonly #unschedulable = new Set<Plan>();
  readonly #probes = new Set<string>();

  constructor(private readonly deps: Dependencies) {
    this.#template = readPodTemplate(deps.settings.kubernetes_pod_template);
  }

  /** The labels that the operator gives every pod. */
  get labels(): Record<string, string> {
    return this.#template.metadata.labels ?? {};
  }

  /** Resolves once the pod's command has started. With `signal`, it gives up early. */
  start(plan: Plan, { signal }: { signal?: AbortSignal } = {}): Promise<PodState> {
    return this.#start(plan, signal).finally(() => this.#unschedulable.delete(plan));
  }

  unschedulable(): Shape[] {
    return [...this.#unschedulable].map(({ shape }) => shape);
  }

  #noteSchedulingFailure(plan: Plan, message: string): void {
    if (FULL.test(message)) this.#unschedulable.add(plan);
    else this.#unschedulable.delete(plan);
  }

  async #start(plan: Plan, signal: AbortSignal | undefined): Promise<PodState> {
    const { settings, watch } = this.deps;
    const since = Date.now();
    await this.#submit(plan, since);
    let startBy: number | undefined;
    let stalled: { fault: Fault; until: number } | undefined;
    return watch.until(plan.name, (pod) => {
      signal?.throwIfAborted();
      const events = `See: kubectl events --for pod/${plan.name}`;
      if (!pod) throw new LaunchError('container_start', 'The pod was deleted as it started.', events);
      if (plan.alwaysPull && pod.imageId) return pod;
      this.#noteSchedulingFailure(plan, pod.unscheduled ?? '');
      // The kubelet tries a pull again, and its first error says more than the back-off that follows.
      const until = Date.now() + settings.pull_stall_timeout;
      stalled = pod.fault?.passing ? (stalled ?? { fault: pod.fault, until }) : undefined;
      const fault = stalled ? Date.now() > stalled.until && stalled.fault : pod.fault;
      if (fault) throw new LaunchError(fault.reason, fault.message, fault.hint);
      if (pod.status.state === 'running' ? pod.address : pod.status.state !== 'unstarted') return pod;
      if (pod.unscheduled && Date.now() > since + settings.kubernetes_schedule_timeout)
        throw unschedulable(`No node can take the pod: ${pod.unscheduled}`, since);
      if (!pod.unscheduled && Date.now() > (startBy ??= Date.now() + settings.pull_timeout))
        throw new LaunchError('container_start', 'The pod has a node, but did not start within pull_timeout.', events);
      return undefined;
    });
  }

  /** Whether the API server would keep a pod's image volumes. One that does not know them drops them in silence. */
  async keepsImageVolumes(plan: Omit<Plan, 'name'>): Promise<boolean> {
    const body = podSpec(
      { ...plan, name: this.#probeName(plan.shape) },
      this.deps.instance,
      this.deps.settings,
      this.#template,
    );
    const kept = await this.deps.client.json<typeof body>('POST', 'pods', { body, query: { dryRun: 'All' } });
    return kept.spec?.volumes?.some(({ image }) => image) ?? false;
  }

  /** Starts a pod that is no sandbox, and removes it after `read`. */
  async probe<T>(plan: Omit<Plan, 'name'>, read: (pod: PodState) => T | Promise<T>, signal?: AbortSignal): Promise<T> {
    const name = this.#probeName(plan.shape);
    this.#probes.add(name);
    try {
      return await read(await this.start({ ...plan, name, role: 'probe' }, { signal }));
    } finally {
      this.#probes.delete(name);
      await this.deps.client.delete('pods', name, { gracePeriodSeconds: 1 }).catch(() => undefined);
    }
  }

  /** All that a probe prints, once it has ended. */
  async outputOf({ name }: PodState): Promise<string> {
    await this.#ended(name, PROBE_MS, (pod) => pod?.status.state !== 'running');
    let output = '';
    for await (const { parts } of podLog(this.deps.client, await this.deps.watch.fetch(name), { follow: false }))
      output += parts.map(({ bytes }) => String(bytes)).join('');
    return output;
  }

  async sweepProbes(all: PodState[]): Promise<void> {
    for (const { name, role } of all) if (role === 'probe' && !this.#probes.has(name)) await this.remove(name);
  }

  /** Kubernetes signals a pod only in order to delete it, with its log, so the signal is sent from inside. */
  async signal(name: string, signal: 'TERM' | 'KILL'): Promise<void> {
    const { client, watch } = this.deps;
    const pod = await watch.get(name);
    if (pod?.status.state !== 'running') return;
    const patch = (body: object): Promise<unknown> =>
      client.json('PATCH', `pods/${name}`, { body }).catch(tolerate(404));
    const mark = { metadata: { annotations: { [SIGNALLED_ANNOTATION]: signal } } };
    if (signal === 'TERM') {
      const sent = !pod.silent && ((await this.#send(name, signal)) || (await this.#send(name, signal)));
      // Past its deadline a pod gets SIGTERM from the kubelet, which needs nothing of the pod.
      return void (await patch(sent ? mark : { ...mark, spec: { activeDeadlineSeconds: 1 } }));
    }
    await patch(mark);
    if (!pod.silent) await this.#send(name, signal);
    if (!(await this.#ended(name, END_MS, (now) => now?.status.state !== 'running')))
      await client.delete('pods', name, { gracePeriodSeconds: 1 });
  }

  /** A pod that is deleted by force may run on for a while, so that is only for a node that does not answer. */
  async remove(name: string): Promise<void> {
    const { client } = this.deps;
    await client.delete('pods', name, { gracePeriodSeconds: 1 });
    if (!(await this.#ended(name, END_MS, (pod) => !pod))) await client.delete('pods', name, { gracePeriodSeconds: 0 });
  }

  #probeName(shape: Shape): string {
    return sandboxName(this.deps.instance, 'probe', shape);
  }

  #ended(name: string, patience: number, hasEnded: (pod: PodState | undefined) => boolean): Promise<boolean> {
    const giveUpAt = Date.now() + patience;
    return this.deps.watch.until(
      name,
      (pod) => hasEnded(pod) || (pod?.silent || Date.now() > giveUpAt ? false : undefined),
    );
  }

  async #send(name: string, signal: string): Promise<boolean> {
    try {
      const session = await Session.open(this.deps.client, name, { command: script('signal.sh', [signal]) });
      const timer = setTimeout(() => session.close(), END_MS);
      return (await text(session.output).finally(() => clearTimeout(timer))) === 'sent\n';
    } catch (error) {
      if (error instanceof EngineUnavailable) throw error;
      return false;
    }
  }

  /** A full quota is like a full cluster: room may come. So may a webhook or a store that has failed come back. */
  async #submit(plan: Plan, since: number): Promise<void> {
    const { client, instance, settings, stores } = this.deps;
    for (let attempt = 0; ; attempt++) {
      try {
        if (plan.shape.keepsWorkspace && !plan.shape.workspaceOf) await stores.makeWorkspace(plan.name);
        const body = podSpec(
          { ...plan, files: await stores.keepFiles(plan.shape.files) },
          instance,
          settings,
          this.#template,
        );
        return void (await client.json('POST', 'pods', { body, query: { fieldValidation: 'Strict' } }));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // An attempt that was answered with an error may have made the pod all the same.
        if (attempt > 0 && error.status === 409 && error.message.startsWith(`pods "${plan.name}" already`)) return;
        const message = `Kubernetes refused the pod: ${error.message}`;
        const hint = "Check kubernetes_pod_template, and the namespace's policies and quotas. Run: oz-runtime doctor";
        const quota = /exceeded quota|on resourcequotas/.test(error.message);
        if (!quota && error.status < 500) throw new LaunchError('container_create', message, hint);
        if (Date.now() > since + settings.kubernetes_schedule_timeout)
          throw quota ? unschedulable(message, since) : new LaunchError('unschedulable', message, hint);
        this.#noteSchedulingFailure(plan, message);
        await sleep(Math.min(250 * 2 ** attempt, 5000));
      }
    }
  }
}
