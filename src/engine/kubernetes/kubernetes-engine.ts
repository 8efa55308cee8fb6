import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { LaunchError } from '../engine.js';
import type { Channel, Cramped, Engine, EngineFacts, Image, Ledger, Listed, LogBatch } from '../engine.js';
import type { Notes, PullProgress, SandboxStatus, Shape, Terminal } from '../engine.js';
import type { Reference } from '../reference.js';
import { ApiError, KubernetesClient } from './client.js';
import { PolicyFence } from './fence.js';
import { KubernetesImages } from './images.js';
import { podLog } from './logs.js';
import type { LogOptions } from './logs.js';
import { missingRights, namespaceMemory } from './namespace.js';
import type { VersionInfo } from './objects.js';
import { PodWatch } from './pod-watch.js';
import { Pods } from './pods.js';
import { Registries } from './registry.js';
import { holdingStderr, runInTerminal, Session } from './session.js';
import { settingWarnings } from './settings.js';
import type { KubernetesSettings } from './settings.js';
import { selectorOf, Stores } from './stores.js';

/** The first version whose API server can end a stream's input over a WebSocket. */
const OLDEST_MINOR = 30;

export interface KubernetesEngineOptions {
  instance: string;
  settings: KubernetesSettings;
  notes: Notes;
  env: NodeJS.ProcessEnv;
  log: Logger;
}

/** A sandbox is a bare pod, which nothing ever starts again. */
export class KubernetesEngine implements Engine {
  readonly fence: PolicyFence;
  readonly #client: KubernetesClient;
  readonly #watch: PodWatch;
  readonly #stores: Stores;
  readonly #pods: Pods;
  readonly #images: KubernetesImages;
  readonly #settings: KubernetesSettings;
  #missing: string[] | undefined;

  constructor({ instance, settings, notes, env, log }: KubernetesEngineOptions) {
    const client = (this.#client = new KubernetesClient(settings.kubernetes_namespace));
    const watch = (this.#watch = new PodWatch(client, selectorOf(instance)));
    const stores = (this.#stores = new Stores(client, instance, settings));
    const pods = (this.#pods = new Pods({ client, watch, stores, instance, settings }));
    const registries = new Registries(settings.kubernetes_http_registries, env, log);
    this.#images = new KubernetesImages({ registries, pods, notes, settings, log });
    this.fence = new PolicyFence({ client, watch, pods, instance });
    this.#settings = settings;
  }

  async connect(): Promise<EngineFacts> {
    const { server, namespace } = await this.#client.place();
    const { gitVersion, minor, platform } = await this.#client.json<VersionInfo>('GET', '/version');
    if (parseInt(minor) < OLDEST_MINOR)
      throw new Error(`Kubernetes ${gitVersion} is too old: 1.${OLDEST_MINOR} is the least.`);
    if (this.#missing?.length !== 0) this.#missing = await missingRights(this.#client);
    const lacking = `In the namespace ${namespace} the runtime may not ${this.#missing.join(', ')}. Apply deploy/kubernetes/rbac.yaml there.`;
    this.#images.platform = platform;
    return {
      description: `Kubernetes ${gitVersion} at ${new URL(server).origin}, namespace ${namespace}`,
      platform,
      memory: await namespaceMemory(this.#client, this.#settings.kubernetes_request_percent),
      liveRestore: true,
      warnings: [...(this.#missing.length > 0 ? [lacking] : []), ...settingWarnings(this.#settings)],
    };
  }

  watch(prompt: (name: string) => void, signal: AbortSignal): Promise<void> {
    return this.#watch.follow(prompt, signal);
  }

  findImage(image: string): Promise<Image | undefined> {
    return Promise.resolve(this.#images.find(image));
  }

  pullImage(reference: Reference, _progress: (progress: PullProgress) => void, signal: AbortSignal): Promise<void> {
    return this.#images.pull(reference, signal);
  }

  async prepareSidecar(): Promise<void> {
    await this.#images.mountable();
  }

  /** Each kubelet drops the images that it no longer needs. */
  forgetImage(id: string, pulledAs: string | undefined): Promise<boolean> {
    this.#images.forget(id, pulledAs);
    return Promise.resolve(true);
  }

  async create(name: string, shape: Shape, command: string[], cramped?: Cramped): Promise<void> {
    const imageVolumes = shape.sidecars.some(({ writable }) => !writable) && (await this.#images.mountable());
    await this.#pods.start({ name, shape, command, imageVolumes }, { cramped });
    if (shape.offline) await this.fence.created?.();
  }

  attach(name: string): Promise<Channel> {
    return Session.open(this.#client, name, {}).catch((error: unknown) => {
      throw error instanceof ApiError
        ? new LaunchError('container_start', error.message, 'Run: oz-runtime doctor')
        : error;
    });
  }

  exec(name: string, command: string[]): Promise<Channel> {
    return Session.open(this.#client, name, { command: holdingStderr(command) });
  }

  terminal(name: string, command: string[], terminal: Terminal): Promise<number> {
    return runInTerminal(this.#client, name, command, terminal);
  }

  status(name: string): Promise<SandboxStatus> {
    return this.#watch.status(name);
  }

  async list(): Promise<Listed[]> {
    return (await this.#watch.all()).flatMap(({ name, role, status }) =>
      role === 'agent' || role === 'reporter' ? [{ name, role, running: status.state === 'running' }] : [],
    );
  }

  async *logs(name: string, options: LogOptions): AsyncIterable<LogBatch> {
    yield* podLog(this.#client, await this.#watch.get(name), options);
  }

  signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    return this.#pods.signal(name, signal === 'SIGTERM' ? 'TERM' : 'KILL');
  }

  remove(name: string): Promise<void> {
    return this.#pods.remove(name);
  }

  workspaces(): Promise<string[]> {
    return this.#stores.workspaces();
  }

  removeWorkspace(name: string): Promise<void> {
    return this.#stores.removeWorkspace(name);
  }

  readLedger(): Promise<Ledger | undefined> {
    return this.#stores.readLedger();
  }

  writeLedger(ledger: Ledger): Promise<void> {
    return this.#stores.writeLedger(ledger);
  }

  async sweep(): Promise<void> {
    const all = await this.#watch.all();
    await this.#pods.sweepProbes(all);
    await this.#stores.sweepFiles(new Set(all.map(({ files }) => files)));
  }

  async purge(): Promise<void> {
    await pLimit(32).map(await this.#watch.all(), ({ name }) => this.remove(name));
    await Promise.all([this.#stores.purge(), this.fence.purge()]);
  }
}
