import { existsSync } from 'node:fs';
import type { ContainerInfo, ContainerInspectInfo } from 'dockerode';
import type { Logger } from 'pino';
import { EngineUnavailable } from '../engine.js';
import type { Channel, Engine, EngineFacts, Image, Ledger, Listed, LogBatch } from '../engine.js';
import type { Notes, PullProgress, SandboxStatus, Shape, Terminal } from '../engine.js';
import type { Reference } from '../reference.js';
import { failedAt, SandboxBuilder } from './builder.js';
import { channelOver } from './channel.js';
import { DockerClient, tolerate } from './client.js';
import { limitWarnings } from './container-config.js';
import type { DockerInfo, DockerSettings } from './container-config.js';
import { dockerEndpoint } from './endpoint.js';
import { ContainerEvents } from './events.js';
import { DockerImages } from './images.js';
import { LogDecoder } from './log-decoder.js';
import { Names, ROLE_LABEL } from './names.js';
import { RunsNetwork } from './network.js';
import { removeContainer, ScratchContainers } from './scratch.js';
import { Sidecars } from './sidecars.js';
import { runInTerminal } from './terminal.js';
import { LedgerVolume, Volumes } from './volumes.js';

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
  readonly #client: DockerClient;
  readonly #names: Names;
  readonly #volumes: Volumes;
  readonly #images: DockerImages;
  readonly #events: ContainerEvents;
  readonly #scratch: ScratchContainers;
  readonly #sidecars: Sidecars;
  readonly #builder: SandboxBuilder;
  readonly #ledger: LedgerVolume;
  #connected: { info: DockerInfo; podman: boolean } | undefined;

  constructor({ instance, settings, notes, env, log }: DockerEngineOptions) {
    const client = (this.#client = new DockerClient(dockerEndpoint(env)));
    const names = (this.#names = new Names(instance));
    const volumes = (this.#volumes = new Volumes(client, names));
    this.network = new RunsNetwork(client, names, settings);
    this.#images = new DockerImages(client, env, log);
    this.#events = new ContainerEvents(client, names);
    this.#scratch = new ScratchContainers(client, names);
    this.#sidecars = new Sidecars(client, volumes, this.#scratch, notes, names);
    this.#builder = new SandboxBuilder(client, names, this.network, this.#sidecars, settings, log);
    this.#ledger = new LedgerVolume(volumes, names);
  }

  async connect(): Promise<EngineFacts> {
    const { label, local } = this.#client.endpoint;
    const version = await this.#client.negotiate();
    const info = await this.#client.json<DockerInfo>('GET', '/info');
    const podman = version.Components?.some(({ Name }) => Name.startsWith('Podman')) ?? false;
    await this.#events.catchUp(info.SystemTime);
    this.#connected = { info, podman };
    this.#images.platform = `${version.Os}/${version.Arch}`;
    const unisolated =
      'Podman cannot keep the sandboxes on one network apart. Use Docker where runs distrust each other.';
    return {
      description: `${podman ? 'Podman' : 'Docker'} ${version.Version} at ${label}`,
      platform: this.#images.platform,
      memory: info.MemTotal,
      liveRestore: podman || (info.LiveRestoreEnabled ?? false),
      storagePath: local && existsSync(info.DockerRootDir) ? info.DockerRootDir : undefined,
      warnings: [...limitWarnings(info), ...(podman ? [unisolated] : [])],
    };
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
    if (Status === 'created') return { state: 'unstarted' };
    const oomKilled = OOMKilled || this.#events.saw(name, 'oom');
    return { state: 'stopped', signalled, exitCode: ExitCode, oomKilled, stoppedAt: Date.parse(FinishedAt) };
  }

  async list(): Promise<Listed[]> {
    const query = { all: true, filters: this.#names.filter() };
    const containers = await this.#client.json<ContainerInfo[]>('GET', '/containers/json', { query });
    return containers.flatMap(({ Names: [name], Labels: { [ROLE_LABEL]: role }, State }) =>
      name && (role === 'agent' || role === 'reporter')
        ? [{ name: name.slice(1), role, running: State === 'running' || State === 'paused' }]
        : [],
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
    }
  }

  async signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    // 409: it has already stopped.
    await this.#client.call('POST', `/containers/${name}/kill`, { query: { signal } }).catch(tolerate(404, 409));
  }

  remove(name: string): Promise<void> {
    return removeContainer(this.#client, name);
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
  }

  async purge(): Promise<void> {
    const query = { all: true, filters: this.#names.filter() };
    const containers = await this.#client.json<ContainerInfo[]>('GET', '/containers/json', { query });
    await Promise.all(containers.map(({ Id }) => removeContainer(this.#client, Id)));
    for (const { Name } of await this.#volumes.list(this.#names.of(''))) await this.#volumes.remove(Name);
    await this.network.remove();
  }

  async *#chunks(stream: AsyncIterable<Buffer> | undefined): AsyncIterable<Buffer> {
    try {
      yield* stream ?? [];
    } catch (error) {
      throw this.#client.lost(error);
    }
  }
}
