import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Engine, EngineCapacity, EngineFacts, EngineLedger, EngineWorkspaces, Notes } from '../engine.js';
import type { EngineImages } from '../images.js';
import { Registries } from '../registry/registries.js';
import type { EngineSandboxes } from '../sandboxes.js';
import { KubernetesClient } from './client.js';
import { KubernetesImages } from './images.js';
import { PolicyIsolation } from './isolation.js';
import { missingRights, namespaceMemory } from './namespace.js';
import type { VersionInfo } from './objects.js';
import { PodWatch } from './pod-watch.js';
import { Pods } from './pods.js';
import { KubernetesSandboxes } from './sandboxes.js';
import { type KubernetesSettings, settingWarnings } from './settings.js';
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

export class KubernetesEngine implements Engine {
  readonly sandboxes: EngineSandboxes;
  readonly images: EngineImages;
  readonly workspaces: EngineWorkspaces;
  readonly ledger: EngineLedger;
  readonly capacity: EngineCapacity;
  readonly isolation: PolicyIsolation;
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
    this.isolation = new PolicyIsolation({ client, watch, pods, instance });
    this.#settings = settings;
    this.sandboxes = new KubernetesSandboxes(client, watch, pods, this.#images);
    this.capacity = pods;
    this.workspaces = { list: () => stores.workspaces(), remove: (name) => stores.removeWorkspace(name) };
    this.ledger = { read: () => stores.readLedger(), write: (ledger) => stores.writeLedger(ledger) };
    this.images = {
      find: (image) => Promise.resolve(this.#images.find(image)),
      pull: (reference, _onProgress, signal) => this.#images.pull(reference, signal),
      prepareSidecar: async () => {
        await this.#images.mountable();
      },
      forget: (id, pulledAs) => {
        this.#images.forget(id, pulledAs);
        return Promise.resolve(true);
      },
    };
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

  async sweep(): Promise<void> {
    const all = await this.#watch.all();
    await this.#pods.sweepProbes(all);
    await this.#stores.sweepFiles(new Set(all.map(({ files }) => files)));
  }

  async purge(): Promise<void> {
    await pLimit(32).map(await this.#watch.all(), ({ name }) => this.sandboxes.remove(name));
    await Promise.all([this.#stores.purge(), this.isolation.purge()]);
  }
}
