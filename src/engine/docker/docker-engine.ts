import { existsSync } from 'node:fs';
import type { ContainerInspectInfo } from 'dockerode';
import type { Logger } from 'pino';
import { EngineUnavailable } from '../engine.js';
import type { Channel, Engine, EngineFacts, Image, Ledger, Listed, LogBatch } from '../engine.js';
import type { Notes, PullProgress, SandboxStatus, Shape, Terminal } from '../engine.js';
import type { Reference } from '../reference.js';
import { BlockedRanges } from './blocked-ranges.js';
import { failedAt, SandboxBuilder } from './builder.js';
import { channelOver } from './channel.js';
import { DockerClient, DockerError, isPodman, tolerate } from './client.js';
import { engineWarnings } from './container-config.js';
import type { DockerInfo, DockerSettings } from './container-config.js';
import { listContainers, removeContainer } from './containers.js';
import { dockerEndpoint } from './endpoint.js';
import { ContainerEvents } from './events.js';
import { DockerFence } from './fence.js';
import { Firewall } from './firewall.js';
import { FirewallHelper } from './firewall-helper.js';
import { DockerImages } from './images.js';
import { LogDecoder } from './log-decoder.js';
import { Names } from './names.js';
import { RunsNetwork } from './network.js';
import { OperatorVolumes } from './operator-volumes.js';
import { ScratchContainers } from './scratch.js';
import { Sidecars } from './sidecars.js';
import { runInTerminal } from './terminal.js';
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
  readonly network: RunsNetwork;
  readonly fence: DockerFence;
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
  readonly #workspaces: KeptWorkspaces;
  readonly #builder: SandboxBuilder;
  readonly #ledger: LedgerVolume;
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
    this.fence = new DockerFence(client, names, this.network, settings, this.#firewall);
    this.#images = new DockerImages(client, env, log);
    this.#events = new ContainerEvents(client, names);
    this.#sidecars = new Sidecars(new Unpacker(client, this.#scratch), volumes, this.#scratch, notes, names);
    this.#workspaces = new KeptWorkspaces(volumes, names);
    this.#builder = new SandboxBuilder(
      client,
      names,
      this.network,
      this.fence,
      this.#sidecars,
      this.#workspaces,
      new OperatorVolumes(settings.volumes, client, this.#scratch),
      settings,
      log,
    );
    this.#settings = settings;
    this.#ledger = new LedgerVolume(volumes, names);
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
    this.fence.limitsMemory = info.MemoryLimit;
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

  secureNetwork(): Promise<string | undefined> {
    return this.#blockedRanges.enforce();
  }

  watch(prompt: (name: string) => void, signal: AbortSignal): Promise<void> {
    return this.#events.follow(prompt, signal);
  }

  findImage(image: string): Promise<Image | undefined> {
    return this.#images.find(image);
  }

  pullImage(reference: Reference, progress: (progress: PullProgress) => void, signal: AbortSignal): Promise<void> {
    return this.#images.pull(reference, progress, signal);
  }

  async prepareSidecar(image: Image): Promise<void> {
    await this.#sidecars.volumeOf(image.id).catch(failedAt('sidecar_prep'));
  }

  async forgetImage(id: string, pulledAs: string | undefined): Promise<boolean> {
    return (await this.#sidecars.forget(id)) && (!pulledAs || this.#images.remove(id, pulledAs));
  }

  async create(name: string, shape: Shape, command: string[]): Promise<void> {
    if (!this.#connected) throw new EngineUnavailable('Docker has not been reached yet.');
    await this.#builder.build(name, shape, command, this.#connected);
  }

  async attach(name: string): Promise<Channel> {
    const query = { stream: true, stdin: true, stdout: true };
    return channelOver(
      await this.#client.hijack(`/containers/${name}/attach`, { query }).catch(failedAt('container_start')),
    );
  }

  async exec(name: string, command: string[]): Promise<Channel> {
    const body = { Cmd: command, AttachStdin: true, AttachStdout: true, AttachStderr: true };
    const { Id } = await this.#client.json<{ Id: string }>('POST', `/containers/${name}/exec`, { body });
    return channelOver(await this.#client.hijack(`/exec/${Id}/start`, { body: { Detach: false, Tty: false } }));
  }

  terminal(name: string, command: string[], terminal: Terminal): Promise<number> {
    return runInTerminal(this.#client, name, command, terminal);
  }

  async status(name: string): Promise<SandboxStatus> {
    const found = await this.#client.json<ContainerInspectInfo>('GET', `/containers/${name}/json`).catch(tolerate(404));
    if (!found) return { state: 'gone' };
    const { Running, Status, ExitCode, OOMKilled, FinishedAt } = found.State;
    const signalled = this.#events.saw(name, 'kill');
    if (Running || Status === 'stopping') return { state: 'running', signalled };
    if (Status === 'created' || Status === 'initialized') return { state: 'unstarted' };
    const oomKilled = OOMKilled || this.#events.saw(name, 'oom');
    const stoppedAt = Date.parse(FinishedAt);
    const unobserved = this.#events.missedExit(name, stoppedAt);
    return { state: 'stopped', signalled, exitCode: ExitCode, oomKilled, stoppedAt, unobserved };
  }

  async list(): Promise<Listed[]> {
    return (await listContainers(this.#client, this.#names)).flatMap(({ name, role, running }) =>
      role === 'agent' || role === 'reporter' ? [{ name, role, running }] : [],
    );
  }

  async *logs(
    name: string,
    options: { cursor?: string; follow: boolean; signal?: AbortSignal },
  ): AsyncIterable<LogBatch> {
    const { cursor, follow, signal } = options;
    const decoder = new LogDecoder(cursor);
    const query = { stdout: true, stderr: true, timestamps: true, follow, since: decoder.since };
    // 409: the container is being removed.
    const stream = await this.#client
      .stream('GET', `/containers/${name}/logs`, { query, signal })
      .catch(tolerate(404, 409));
    for await (const chunk of this.#chunks(stream)) {
      const batch = decoder.push(chunk);
      if (batch) yield batch;
      if (decoder.fault) throw decoder.fault;
    }
  }

  async signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    try {
      await this.#client.call('POST', `/containers/${name}/kill`, { query: { signal } });
      this.#events.note(name, 'kill');
    } catch (error) {
      // Engines differ in the status with which they say that it has already stopped.
      if (!(error instanceof DockerError) || (await this.status(name)).state === 'running') throw error;
    }
  }

  remove(name: string): Promise<void> {
    return removeContainer(this.#client, name);
  }

  workspaces(): Promise<string[]> {
    return this.#workspaces.list();
  }

  removeWorkspace(name: string): Promise<void> {
    return this.#workspaces.remove(name);
  }

  readLedger(): Promise<Ledger | undefined> {
    return this.#ledger.read();
  }

  writeLedger(ledger: Ledger): Promise<void> {
    return this.#ledger.write(ledger);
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
    await this.fence.purge();
    await this.#firewall.remove(this.network.device);
    await this.#firewallHelper.removeImage();
  }

  async *#chunks(stream: AsyncIterable<Buffer> | undefined): AsyncIterable<Buffer> {
    try {
      yield* stream ?? [];
    } catch (error) {
      throw this.#client.lost(error);
    }
  }
}
