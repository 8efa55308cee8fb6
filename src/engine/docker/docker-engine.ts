import { existsSync } from 'node:fs';
import type { Logger } from 'pino';
import type { Engine, EngineFacts, Notes } from '../engine.js';
import { EngineUnavailable } from '../errors.js';
import type { EngineImages } from '../images.js';
import type { EngineSandboxes } from '../sandboxes.js';
import { failedAt, SandboxBuilder } from './builder.js';
import { DockerClient, isPodman } from './client.js';
import { type DockerInfo, type DockerSettings, engineWarnings } from './container-config.js';
import { listContainers, removeContainer } from './containers.js';
import { dockerEndpoint } from './endpoint.js';
import { ContainerEvents } from './events.js';
import { BlockedRanges } from './firewall/blocked-ranges.js';
import { Firewall } from './firewall/firewall.js';
import { FirewallHelper } from './firewall/helper.js';
import { DockerImages } from './images.js';
import { DockerIsolation } from './isolation.js';
import { Names } from './names.js';
import { RunsNetwork } from './network.js';
import { OperatorVolumes } from './operator-volumes.js';
import { DockerSandboxes } from './sandboxes.js';
import { ScratchContainers } from './scratch.js';
import { Sidecars } from './sidecars.js';
import { Unpacker } from './unpacker.js';
import { LedgerVolume, Volumes } from './volumes.js';
import { KeptWorkspaces } from './workspaces.js';

const PODMAN_4_WARNINGS = [
  'Podman 4 does not report OOM kills, so such a run fails as "killed". Upgrade to Podman 5.',
  "With an old netavark, a run's network can stall for a minute when another sandbox ends. Upgrade to Podman 5, or use CNI.",
];

export interface DockerEngineOptions {
  /** Tells this runtime's objects from another's. At most 11 characters, to fit a network device's name. */
  instance: string;
  settings: DockerSettings;
  notes: Notes;
  env: NodeJS.ProcessEnv;
  log: Logger;
}

export class DockerEngine implements Engine {
  readonly sandboxes: EngineSandboxes;
  readonly images: EngineImages;
  readonly workspaces: KeptWorkspaces;
  readonly ledger: LedgerVolume;
  readonly network: RunsNetwork;
  readonly isolation: DockerIsolation;
  readonly #client: DockerClient;
  readonly #names: Names;
  readonly #volumes: Volumes;
  readonly #images: DockerImages;
  readonly #events: ContainerEvents;
  readonly #scratch: ScratchContainers;
  readonly #firewall: Firewall;
  readonly #firewallHelper: FirewallHelper;
  readonly #blockedRanges: BlockedRanges;
  readonly #sidecars: Sidecars;
  readonly #settings: DockerSettings;
  #connected: { info: DockerInfo; podman: boolean } | undefined;

  constructor({ instance, settings, notes, env, log }: DockerEngineOptions) {
    const client = (this.#client = new DockerClient(dockerEndpoint(env)));
    const names = (this.#names = new Names(instance));
    const volumes = (this.#volumes = new Volumes(client, names));
    this.network = new RunsNetwork(client, names, settings, log);
    this.#scratch = new ScratchContainers(client, names);
    this.#firewallHelper = new FirewallHelper(client, names, this.#scratch);
    this.#firewall = new Firewall(client.endpoint, this.#firewallHelper, env.OZ_FIREWALL_SOCKET);
    this.#blockedRanges = new BlockedRanges(settings.blocked_ranges, this.network, this.#firewall, log);
    this.isolation = new DockerIsolation(client, names, this.network, settings, this.#firewall);
    this.#images = new DockerImages(client, env, log);
    this.#events = new ContainerEvents(client, names);
    this.#sidecars = new Sidecars(new Unpacker(client, this.#scratch), volumes, this.#scratch, notes, names);
    this.workspaces = new KeptWorkspaces(volumes, names);
    const builder = new SandboxBuilder(
      client,
      names,
      this.network,
      this.isolation,
      this.#sidecars,
      this.workspaces,
      new OperatorVolumes(settings.volumes, client, this.#scratch),
      settings,
      log,
    );
    this.#settings = settings;
    this.ledger = new LedgerVolume(volumes, names);
    this.sandboxes = new DockerSandboxes(client, names, this.#events, {
      create: async (name, shape, command) => {
        if (!this.#connected) throw new EngineUnavailable('Docker has not been reached yet.');
        await builder.build(name, shape, command, this.#connected);
      },
    });
    this.images = {
      find: (image) => this.#images.find(image),
      pull: (reference, onProgress, signal) => this.#images.pull(reference, onProgress, signal),
      prepareSidecar: async ({ id }) => {
        await this.#sidecars.volumeOf(id).catch(failedAt('sidecar_prep'));
      },
      forget: async (id, pulledAs) =>
        (await this.#sidecars.forget(id)) && (!pulledAs || this.#images.remove(id, pulledAs)),
    };
  }

  async connect(): Promise<EngineFacts> {
    const { label, local } = this.#client.endpoint;
    const version = await this.#client.negotiate();
    const info = await this.#client.json<DockerInfo>('GET', '/info');
    const podman = isPodman(version);
    const [networkWarnings] = await Promise.all([this.network.survey(podman), this.#events.catchUp(info.SystemTime)]);
    this.#connected = { info, podman };
    this.#blockedRanges.recheck();
    this.#sidecars.unpacker.engineCopies = !podman;
    this.isolation.limitsMemory = info.MemoryLimit;
    this.#images.platform = `${version.Os}/${version.Arch}`;
    const podman4 = podman && parseInt(version.Version) < 5;
    return {
      description: `${podman ? 'Podman' : 'Docker'} ${version.Version} at ${label}`,
      platform: this.#images.platform,
      memory: info.MemTotal,
      liveRestore: podman || (info.LiveRestoreEnabled ?? false),
      storagePath: local && existsSync(info.DockerRootDir) ? info.DockerRootDir : undefined,
      warnings: [...engineWarnings(info, this.#settings), ...networkWarnings, ...(podman4 ? PODMAN_4_WARNINGS : [])],
    };
  }

  launchBlocker(): Promise<string | undefined> {
    return this.#blockedRanges.enforce();
  }

  async sweep(): Promise<void> {
    await this.#scratch.sweep();
    await this.#sidecars.sweep();
    await this.#volumes.sweepPrivate();
  }

  async purge(): Promise<void> {
    const containers = await listContainers(this.#client, this.#names);
    await Promise.all(containers.map(({ name }) => removeContainer(this.#client, name)));
    await this.#scratch.sweep();
    await this.#volumes.sweepPrivate();
    for (const { Name } of await this.#volumes.list(this.#names.of(''))) await this.#volumes.remove(Name);
    await this.network.remove();
    await this.isolation.purge();
    await this.#firewall.remove(this.network.device);
    await this.#firewallHelper.removeImage();
  }
}
