import type { ContainerInspectInfo } from 'dockerode';
import { tolerate } from '../http-error.js';
import type { Names } from '../names.js';
import type {
  Channel,
  EngineSandboxes,
  LogBatch,
  LogOptions,
  SandboxStatus,
  SandboxSummary,
  Shape,
  Terminal,
} from '../sandboxes.js';
import type { SandboxBuilder } from './builder.js';
import { channelOver } from './channel.js';
import { type DockerClient, DockerError, failedAt } from './client.js';
import { listContainers, removeContainer } from './containers.js';
import { isGvisor } from './daemon.js';
import type { ContainerEvents } from './events.js';
import { LogDecoder } from './log-decoder.js';
import { runInTerminal } from './terminal.js';

export class DockerSandboxes implements EngineSandboxes {
  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly events: ContainerEvents,
    private readonly builder: SandboxBuilder,
  ) {}

  create(name: string, shape: Shape, command: string[]): Promise<void> {
    return this.builder.build(name, shape, command);
  }

  async restart(name: string): Promise<boolean> {
    const found = await this.client.find<ContainerInspectInfo>(`/containers/${name}/json`);
    // gVisor keeps what a container writes only while it runs.
    if (!found || isGvisor(found.HostConfig.Runtime)) return false;
    try {
      await this.client.call('POST', `/containers/${name}/restart`, { query: { t: 0 } });
    } catch (error) {
      // Its network may be gone, or its agent may have removed the shell.
      if (error instanceof DockerError) return false;
      throw error;
    }
    return (await this.status(name)).state === 'running';
  }

  async attach(name: string): Promise<Channel> {
    const query = { stream: true, stdin: true, stdout: true };
    return channelOver(
      await this.client.hijack(`/containers/${name}/attach`, { query }).catch(failedAt('container_start')),
    );
  }

  async exec(name: string, command: string[]): Promise<Channel> {
    const body = { Cmd: command, AttachStdin: true, AttachStdout: true, AttachStderr: true };
    const { Id } = await this.client.json<{ Id: string }>('POST', `/containers/${name}/exec`, { body });
    return channelOver(await this.client.hijack(`/exec/${Id}/start`, { body: { Detach: false, Tty: false } }));
  }

  terminal(name: string, command: string[], terminal: Terminal): Promise<number> {
    return runInTerminal(this.client, name, command, terminal);
  }

  async status(name: string): Promise<SandboxStatus> {
    const found = await this.client.find<ContainerInspectInfo>(`/containers/${name}/json`);
    if (!found) return { state: 'gone' };
    const { Running, Status, ExitCode, OOMKilled, FinishedAt } = found.State;
    const signalled = this.events.saw(name, 'kill');
    if (Running || Status === 'stopping' || Status === 'paused') return { state: 'running', signalled };
    if (Status === 'created' || Status === 'initialized') return { state: 'unstarted' };
    const oomKilled = OOMKilled || this.events.saw(name, 'oom');
    const stoppedAt = Date.parse(FinishedAt);
    const unobserved = this.events.missedExit(name, stoppedAt);
    return { state: 'stopped', signalled, exitCode: ExitCode, oomKilled, stoppedAt, unobserved };
  }

  async list(): Promise<SandboxSummary[]> {
    return (await listContainers(this.client, this.names)).flatMap(({ name, role, running }) =>
      role === 'agent' || role === 'reporter' ? [{ name, role, running }] : [],
    );
  }

  watch(onChange: (name: string) => void, signal: AbortSignal): Promise<void> {
    return this.events.follow(onChange, signal);
  }

  async *logs(name: string, { cursor, follow, signal }: LogOptions): AsyncIterable<LogBatch> {
    const decoder = new LogDecoder(cursor);
    const query = { stdout: true, stderr: true, timestamps: true, follow, since: decoder.since };
    // A 409 means that the container is being removed.
    const stream = await this.client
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
      await this.client.call('POST', `/containers/${name}/kill`, { query: { signal } });
      this.events.note(name, 'kill');
    } catch (error) {
      // Engines answer with different HTTP statuses when the container has already stopped.
      if (!(error instanceof DockerError) || (await this.status(name)).state === 'running') throw error;
    }
  }

  remove(name: string): Promise<void> {
    return removeContainer(this.client, name);
  }

  async *#chunks(stream: AsyncIterable<Buffer> | undefined): AsyncIterable<Buffer> {
    try {
      yield* stream ?? [];
    } catch (error) {
      throw this.client.lost(error);
    }
  }
}
