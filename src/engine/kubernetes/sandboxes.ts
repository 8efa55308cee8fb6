import { LaunchError } from '../errors.js';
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
import { ApiError, type KubernetesClient } from './client.js';
import type { KubernetesImages } from './images.js';
import { podLog } from './logs.js';
import type { PodWatch } from './pod-watch.js';
import type { Pods } from './pods.js';
import { holdingStderr, runInTerminal, Session } from './session.js';

/** A sandbox is a bare pod, which nothing ever starts again. */
export class KubernetesSandboxes implements EngineSandboxes {
  constructor(
    private readonly client: KubernetesClient,
    private readonly podWatch: PodWatch,
    private readonly pods: Pods,
    private readonly images: KubernetesImages,
  ) {}

  async create(name: string, shape: Shape, command: string[]): Promise<void> {
    const imageVolumes = shape.sidecars.some(({ writable }) => !writable) && (await this.images.mountable());
    await this.pods.start({ name, shape, command, imageVolumes });
  }

  attach(name: string): Promise<Channel> {
    return Session.open(this.client, name, {}).catch((error: unknown) => {
      throw error instanceof ApiError
        ? new LaunchError('container_start', error.message, 'Run: oz-runtime doctor')
        : error;
    });
  }

  exec(name: string, command: string[]): Promise<Channel> {
    return Session.open(this.client, name, { command: holdingStderr(command) });
  }

  terminal(name: string, command: string[], terminal: Terminal): Promise<number> {
    return runInTerminal(this.client, name, command, terminal);
  }

  status(name: string): Promise<SandboxStatus> {
    return this.podWatch.status(name);
  }

  async list(): Promise<SandboxSummary[]> {
    return (await this.podWatch.all()).flatMap(({ name, role, status }) =>
      role === 'agent' || role === 'reporter' ? [{ name, role, running: status.state === 'running' }] : [],
    );
  }

  watch(onChange: (name: string) => void, signal: AbortSignal): Promise<void> {
    return this.podWatch.follow(onChange, signal);
  }

  async *logs(name: string, options: LogOptions): AsyncIterable<LogBatch> {
    yield* podLog(this.client, await this.podWatch.get(name), options);
  }

  signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    return this.pods.signal(name, signal === 'SIGTERM' ? 'TERM' : 'KILL');
  }

  remove(name: string): Promise<void> {
    return this.pods.remove(name);
  }
}
