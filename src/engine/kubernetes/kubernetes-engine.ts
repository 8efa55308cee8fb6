import type { VersionInfo } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import type { Settings } from '../../config/settings.js';
import { Cached } from '../cached.js';
import type { Engine, EngineFacts, EngineOptions, Warning } from '../engine.js';
import { Names } from '../names.js';
import { Registries } from '../registry/registries.js';
import { KubernetesCapacity } from './capacity.js';
import { KubernetesClient } from './client.js';
import { FileConfigMaps } from './files.js';
import { KubernetesImages } from './images.js';
import { KubernetesIsolation } from './isolation.js';
import { KubernetesLedger } from './ledger.js';
import { missingRights, namespaceMemory } from './namespace.js';
import { PodWatch } from './pod-watch.js';
import { Pods } from './pods.js';
import { KubernetesSandboxes } from './sandboxes.js';
import { KubernetesWorkspaces } from './workspaces.js';

/** The first version whose API server can end a stream's input over a WebSocket. */
const OLDEST_MINOR = 30;

/** Names what the settings ask for and this engine cannot give. */
function settingWarnings({ volumes, network, mtu, pull_policy, image_entrypoint }: Settings): Warning[] {
  const warnings: Warning[] = [];
  if (volumes.length > 0)
    warnings.push(['Pods do not get the volumes setting.', 'Put volumes in kubernetes_pod_template.']);
  if ((network ?? mtu) !== undefined) warnings.push(["Pods are on the cluster's network.", 'Unset network and mtu.']);
  if (pull_policy === 'never' && image_entrypoint) {
    const problem = "Under pull_policy never no registry is asked, so no image's ENTRYPOINT is known.";
    warnings.push([problem, 'Set image_entrypoint to false.']);
  }
  return warnings;
}

/** Runs each sandbox as a pod in one namespace. */
export class KubernetesEngine implements Engine {
  readonly sandboxes: KubernetesSandboxes;
  readonly images: KubernetesImages;
  readonly workspaces: KubernetesWorkspaces;
  readonly ledger: KubernetesLedger;
  readonly isolation: KubernetesIsolation;
  readonly capacity = new KubernetesCapacity();
  readonly #settings: Settings;
  readonly #client: KubernetesClient;
  readonly #names: Names;
  readonly #version: Cached<VersionInfo>;
  readonly #watch: PodWatch;
  readonly #files: FileConfigMaps;
  readonly #pods: Pods;
  /** Checking the rights takes a request for each, so it stops once all have been granted. */
  #hasAllRights = false;

  constructor({ instance, settings, notes, env, log }: EngineOptions) {
    const client = new KubernetesClient(settings.kubernetes_namespace);
    const names = new Names(instance);
    const watch = new PodWatch(client, names.selector().join());
    this.#settings = settings;
    this.#client = client;
    this.#names = names;
    this.#watch = watch;
    this.#version = new Cached(() => client.json<VersionInfo>('GET', '/version'));
    this.#files = new FileConfigMaps(client, names);
    this.workspaces = new KubernetesWorkspaces(client, names, settings);
    this.ledger = new KubernetesLedger(client, names);

    const { workspaces, capacity } = this;
    this.#pods = new Pods({ client, watch, workspaces, files: this.#files, capacity, names, settings });
    const registries = new Registries(settings.kubernetes_http_registries, env, log);
    this.images = new KubernetesImages({ registries, version: this.#version, pods: this.#pods, notes, settings, log });
    this.isolation = new KubernetesIsolation({ client, watch, pods: this.#pods, names });
    this.sandboxes = new KubernetesSandboxes(client, watch, this.#pods, this.images);
  }

  ping(): Promise<unknown> {
    return this.#client.json('GET', '/version');
  }

  async connect(): Promise<EngineFacts> {
    const { server, namespace } = await this.#client.location();
    const { gitVersion, minor, platform } = await this.#version.refresh();
    if (parseInt(minor) < OLDEST_MINOR)
      throw new Error(`Kubernetes ${gitVersion} is too old: 1.${OLDEST_MINOR} is the least.`);
    const missing = this.#hasAllRights ? [] : await missingRights(this.#client);
    this.#hasAllRights = missing.length === 0;
    const problem = `In the namespace ${namespace} the runtime may not ${missing.join(', ')}.`;
    const lacking: Warning = [problem, 'Apply deploy/kubernetes/rbac.yaml there.'];
    return {
      description: `Kubernetes ${gitVersion} at ${new URL(server).origin}, namespace ${namespace}`,
      platform,
      memory: await namespaceMemory(this.#client, this.#settings.kubernetes_request_percent),
      liveRestore: true,
      warnings: [...(missing.length > 0 ? [lacking] : []), ...settingWarnings(this.#settings)],
    };
  }

  async sweep(): Promise<void> {
    const all = await this.#watch.all();
    await this.#pods.sweepProbes(all);
    await this.#files.sweep(new Set(all.map(({ files }) => files)));
  }

  async purge(): Promise<void> {
    await pLimit(32).map(await this.#watch.all(), ({ name }) => this.sandboxes.remove(name));
    await Promise.all([this.#deleteStorage(), this.isolation.purge()]);
  }

  async #deleteStorage(): Promise<void> {
    for (const resource of ['persistentvolumeclaims', 'configmaps'] as const) {
      const found = await this.#client.listNames(resource, this.#names.selector());
      for (const name of found) await this.#client.delete(resource, name);
    }
  }
}
