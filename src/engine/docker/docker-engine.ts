import { existsSync } from 'node:fs';
import type { Settings } from '../../config/settings.js';
import { Cached } from '../cached.js';
import type { EngineDoctor, FirewallState } from '../doctor.js';
import type { Engine, EngineFacts, EngineOptions, Warning } from '../engine.js';
import { Names } from '../names.js';
import { SandboxBuilder } from './builder.js';
import { DockerBuiltImages } from './built-images.js';
import { DockerClient } from './client.js';
import { listContainers, removeContainer } from './containers.js';
import { type Daemon, readDaemon, settingWarnings } from './daemon.js';
import { DockerDisk } from './disk.js';
import { dockerEndpoint } from './endpoint.js';
import { ContainerEvents } from './events.js';
import { BlockedRanges, NO_BLOCKED_RANGES } from './firewall/blocked-ranges.js';
import { Firewall } from './firewall/firewall.js';
import { DockerImages } from './images.js';
import { DockerIsolation } from './isolation.js';
import { DockerLedger } from './ledger.js';
import { RunsNetwork } from './network.js';
import { OperatorVolumes } from './operator-volumes.js';
import { Ownership } from './ownership.js';
import { DockerSandboxes } from './sandboxes.js';
import { ScratchContainers } from './scratch.js';
import { Sidecars } from './sidecars.js';
import { Unpacker } from './unpacker.js';
import { Volumes } from './volumes.js';
import { DockerWorkspaces } from './workspaces.js';

const PODMAN_4_WARNINGS: Warning[] = [
  ['Podman 4 does not report OOM kills, so such a run fails as "killed".', 'Upgrade to Podman 5.'],
  [
    "With an old netavark, a run's network can stall for a minute when another sandbox ends.",
    'Upgrade to Podman 5, or use CNI.',
  ],
];

/** Runs each sandbox as a container on Docker, or on Podman through its Docker API. */
export class DockerEngine implements Engine {
  readonly sandboxes: DockerSandboxes;
  readonly images: DockerImages;
  readonly builtImages: DockerBuiltImages;
  readonly workspaces: DockerWorkspaces;
  readonly ledger: DockerLedger;
  readonly isolation: DockerIsolation;
  readonly disk: DockerDisk | undefined;
  readonly network: RunsNetwork;
  readonly #settings: Settings;
  readonly #client: DockerClient;
  readonly #names: Names;
  readonly #daemon: Cached<Daemon>;
  readonly #volumes: Volumes;
  readonly #events: ContainerEvents;
  readonly #scratch: ScratchContainers;
  readonly #firewall: Firewall;
  readonly #blockedRanges: BlockedRanges;
  readonly #sidecars: Sidecars;

  constructor({ instance, settings, notes, env, log }: EngineOptions) {
    const client = new DockerClient(dockerEndpoint(env));
    const names = new Names(instance);
    const daemon = new Cached(() => readDaemon(client));
    this.#settings = settings;
    this.#client = client;
    this.#names = names;
    this.#daemon = daemon;
    this.#volumes = new Volumes(client, names);
    this.#events = new ContainerEvents(client, names);
    this.#scratch = new ScratchContainers(client, names);

    this.network = new RunsNetwork(client, names, daemon, settings, log);
    this.#firewall = new Firewall(client, names, this.#scratch, env.OZ_FIREWALL_SOCKET);
    this.#blockedRanges = new BlockedRanges(settings.blocked_ranges, this.network, this.#firewall, log);
    this.isolation = new DockerIsolation(client, names, daemon, this.network, this.#firewall, settings.oci_runtime);

    const unpacker = new Unpacker(client, daemon, this.#scratch);
    this.#sidecars = new Sidecars(unpacker, this.#volumes, this.#scratch, notes, names.of('sidecar-'));
    this.builtImages = new DockerBuiltImages(client, names, daemon, settings.oci_runtime);
    this.images = new DockerImages(client, daemon, this.#sidecars, this.network, env, log);
    this.workspaces = new DockerWorkspaces(this.#volumes, names.of('workspace-'));
    this.ledger = new DockerLedger(this.#volumes, names.of('ledger-'));
    const builder = new SandboxBuilder({
      client,
      names,
      daemon,
      unpacker,
      settings,
      log,
      runsNetwork: this.network,
      offlineNetwork: this.isolation.network,
      sidecars: this.#sidecars,
      workspaces: this.workspaces,
      ownership: new Ownership(client),
      operatorVolumes: new OperatorVolumes(settings.volumes, client, this.#scratch),
    });
    this.sandboxes = new DockerSandboxes(client, names, this.#events, builder);
    this.disk = client.endpoint.local ? new DockerDisk(client, names, this.sandboxes, settings.volumes) : undefined;
  }

  ping(): Promise<unknown> {
    return this.#client.call('GET', '/_ping');
  }

  async connect(): Promise<EngineFacts> {
    const { label, local } = this.#client.endpoint;
    const daemon = await this.#daemon.refresh();
    const { podman, version, platform, info } = daemon;
    const [networkWarnings] = await Promise.all([this.network.warnings(), this.#events.catchUp(info.SystemTime)]);
    this.#blockedRanges.recheck();
    const podmanWarnings = podman && parseInt(version) < 5 ? PODMAN_4_WARNINGS : [];
    return {
      description: `${podman ? 'Podman' : 'Docker'} ${version} at ${label}`,
      platform,
      memory: info.MemTotal,
      liveRestore: podman || (info.LiveRestoreEnabled ?? false),
      storagePath: local && existsSync(info.DockerRootDir) ? info.DockerRootDir : undefined,
      warnings: [...settingWarnings(daemon, this.#settings), ...networkWarnings, ...podmanWarnings],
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
    await this.builtImages.keepOnly([]);
    await this.network.remove();
    await this.isolation.purge();
    await this.#firewall.remove(this.network.device);
    await this.#firewall.helper.removeImage();
  }

  /** Reads another instance's firewall rule. The helper container is this instance's, so the other's sweep spares it. */
  async readFirewallOf(instance: string): Promise<FirewallState> {
    await this.#daemon.refresh();
    const network = new RunsNetwork(this.#client, new Names(instance), this.#daemon, this.#settings);
    const rule = new BlockedRanges(this.#settings.blocked_ranges, network, this.#firewall);
    return rule.check().finally(() => this.#firewall.helper.removeImage());
  }
}

export const dockerDoctor: EngineDoctor = {
  connectFix: 'Start Docker, and check DOCKER_HOST and that this user may open its socket (the docker group).',
  async readFirewall(serverInstance, options) {
    const { blocked_ranges, data_dir } = options.settings;
    if (blocked_ranges.length === 0) return NO_BLOCKED_RANGES;
    if (!serverInstance) {
      const detail = `The runs' bridge is named in ${data_dir}, which has no database that this user can read.`;
      const fix = 'Start the server once, and ask again as its user with its OZ_RUNTIME_DATA_DIR.';
      return { state: 'unknown', detail, fix };
    }
    try {
      return await new DockerEngine(options).readFirewallOf(serverInstance);
    } catch (error) {
      return { state: 'unknown', detail: (error as Error).message, fix: 'Ask again when the engine answers.' };
    }
  },
};
