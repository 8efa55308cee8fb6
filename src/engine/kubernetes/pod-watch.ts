import { EventEmitter } from 'node:events';
import { LRUCache } from 'lru-cache';
import { steadyNow } from '../../async/timers.js';
import { Notifier } from '../../async/notifier.js';
import { tolerate } from '../http-error.js';
import { readJsonLines } from '../json-lines.js';
import type { Disruption, SandboxStatus } from '../sandboxes.js';
import type { KubernetesClient } from './client.js';
import type { V1Pod } from './objects.js';
import { CONTAINER, type PodState, readPod } from './pod-state.js';

/** The server ends each watch after this long, so one that outlasts it by much has lost its connection. */
const WATCH_SECONDS = 60;
/** A list counts as current for this long, which spares a request for each agent when the runtime starts. */
const LIST_MS = 1000;
const EXPIRED = 410;
const DELETED: Disruption = { kind: 'deleted', detail: '' };

type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: V1Pod }
  | { type: 'ERROR'; object: { code: number; message: string } };

interface PodEvent {
  reason: string;
  message: string;
  involvedObject: { fieldPath?: string };
}

/** Keeps the state of all of a runtime's pods, from one watch. While no watch runs, it asks the API server instead. */
export class PodWatch {
  #pods = new Map<string, PodState>();
  /** Only the watch sees why a pod went, since nothing of it is left afterwards. */
  readonly #deleted = new LRUCache<string, Disruption>({ max: 20_000 });
  readonly #changes = new EventEmitter().setMaxListeners(0);
  /** Set while the watch runs, and resolved once it has its first list. */
  #synced: Promise<string> | undefined;
  #listedAt = 0;

  constructor(
    private readonly client: KubernetesClient,
    private readonly selector: string,
  ) {}

  /** Runs until the signal, or until the API server is lost. */
  async follow(onChange: (name: string) => void, signal: AbortSignal): Promise<void> {
    const note = (name: string, pod: PodState | undefined): void => {
      if (pod) this.#pods.set(name, pod);
      else {
        this.#deleted.set(name, this.#pods.get(name)?.disruption ?? DELETED);
        this.#pods.delete(name);
      }
      this.#changes.emit(name);
      if (!pod || pod.silent || pod.disruption || ['stopped', 'gone'].includes(pod.status.state)) onChange(name);
    };
    const sync = async (): Promise<string> => {
      const { pods, version } = await this.#fetchAll();
      for (const name of new Set([...this.#pods.keys(), ...pods.keys()])) note(name, pods.get(name));
      return version;
    };
    try {
      this.#synced = sync();
      let version: string | undefined = await this.#synced;
      while (!signal.aborted) version = await this.#watchFrom(version ?? (await sync()), note, signal);
    } finally {
      this.#synced = undefined;
    }
  }

  async all(): Promise<PodState[]> {
    if (this.#synced) return this.#synced.then(() => [...this.#pods.values()]);
    const { pods } = await this.#fetchAll();
    if (!this.#isWatching()) {
      this.#pods = pods;
      this.#listedAt = steadyNow();
    }
    return [...pods.values()];
  }

  /** A watch lags, so only a running pod is taken from it. The watch will report when that pod stops. */
  async get(name: string): Promise<PodState | undefined> {
    await this.#synced;
    const known = this.#isWatching() || steadyNow() - this.#listedAt < LIST_MS ? this.#pods.get(name) : undefined;
    return known?.status.state === 'running' ? known : this.fetch(name);
  }

  async fetch(name: string): Promise<PodState | undefined> {
    const pod = await this.client.find<V1Pod>('pods', name);
    return pod && readPod(pod);
  }

  async status(name: string): Promise<SandboxStatus> {
    const pod = await this.get(name);
    if (pod) return this.#withQuietEviction(pod);
    const last = this.#pods.get(name);
    const disruption = last ? (last.disruption ?? DELETED) : this.#deleted.get(name);
    return { state: 'gone', ...(disruption && { disruption }) };
  }

  /** Calls `decide` at each change of a pod, and at intervals, until it returns something other than undefined. */
  async until<T>(name: string, decide: (pod: PodState | undefined) => T | undefined): Promise<T> {
    const changed = new Notifier();
    this.#changes.on(name, changed.notify);
    try {
      for (;;) {
        const watched = this.#isWatching() ? this.#pods.get(name) : undefined;
        const answer = decide(watched ?? (await this.fetch(name)));
        if (answer !== undefined) return answer;
        await changed.wait(this.#isWatching() ? 2000 : 150);
      }
    } finally {
      this.#changes.off(name, changed.notify);
    }
  }

  /** Waits for a condition. It resolves to false if the time runs out, or the pod's node does not answer. */
  waitFor(name: string, timeout: number, condition: (pod: PodState | undefined) => boolean): Promise<boolean> {
    const giveUpAt = steadyNow() + timeout;
    return this.until(name, (pod) => {
      if (condition(pod)) return true;
      return pod?.silent || steadyNow() > giveUpAt ? false : undefined;
    });
  }

  /** An agent that its kubelet has stopped may exit 0, and show as completed. Only an event says what happened. */
  async #withQuietEviction({ name, status, stopsQuietly }: PodState): Promise<SandboxStatus> {
    if (!stopsQuietly || status.state !== 'stopped' || status.exitCode !== 0 || status.disruption) return status;
    const query = { fieldSelector: `involvedObject.name=${name}` };
    const events = await this.client.json<{ items: PodEvent[] }>('GET', 'events', { query }).catch(tolerate(403));
    const stops = ({ reason, involvedObject }: PodEvent): boolean =>
      reason === 'Killing' && involvedObject.fieldPath === `spec.containers{${CONTAINER}}`;
    const stop = events?.items.find(({ reason }) => reason === 'Evicted') ?? events?.items.find(stops);
    return stop ? { ...status, signalled: true, disruption: { kind: 'evicted', detail: stop.message.trim() } } : status;
  }

  #isWatching(): boolean {
    return this.#synced !== undefined;
  }

  async #fetchAll(): Promise<{ pods: Map<string, PodState>; version: string }> {
    const pods = new Map<string, PodState>();
    let version = '';
    for await (const { items, metadata } of this.client.pages<V1Pod>('pods', this.selector)) {
      for (const pod of items.map(readPod)) pods.set(pod.name, pod);
      version = metadata.resourceVersion;
    }
    return { pods, version };
  }

  /** Resolves to the version to resume from, or undefined if the server no longer has the changes since this one. */
  async #watchFrom(
    resourceVersion: string,
    note: (name: string, pod: PodState | undefined) => void,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const query = {
      watch: true,
      labelSelector: this.selector,
      resourceVersion,
      allowWatchBookmarks: true,
      timeoutSeconds: WATCH_SECONDS,
    };
    const stream = await this.client.stream('GET', 'pods', { query, signal }).catch(tolerate(EXPIRED));
    if (!stream) return undefined;
    const timer = setTimeout(() => stream.destroy(new Error('the watch went silent')), (WATCH_SECONDS + 30) * 1000);
    let version: string | undefined = resourceVersion;
    await readJsonLines(stream, (message) => {
      const { type, object } = message as WatchEvent;
      if (type === 'ERROR' && object.code !== EXPIRED) throw new Error(object.message);
      version = type === 'ERROR' ? undefined : object.metadata?.resourceVersion;
      if (type === 'ERROR' || type === 'BOOKMARK') return;
      const pod = readPod(object);
      if (type === 'DELETED') this.#pods.set(pod.name, pod);
      note(pod.name, type === 'DELETED' ? undefined : pod);
    }).finally(() => clearTimeout(timer));
    return version;
  }
}
