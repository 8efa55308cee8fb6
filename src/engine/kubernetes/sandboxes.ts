import { text } from 'node:stream/consumers';
import { EngineUnavailable, LaunchError } from '../errors.js';
import { tolerate } from '../http-error.js';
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
import { hasStopped, SIGNALLED_ANNOTATION } from './pod-state.js';
import type { PodWatch } from './pod-watch.js';
import { END_MS, type Pods } from './pods.js';
import { script } from './scripts.js';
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
      if (!(error instanceof ApiError)) throw error;
      throw new LaunchError('container_start', error.message, 'Run: oz-runtime doctor');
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

  /** Kubernetes signals a pod only in order to delete it, with its log, so the signal is sent from inside. */
  async signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    const pod = await this.podWatch.get(name);
    if (pod?.status.state !== 'running') return;
    const shortName = signal === 'SIGTERM' ? 'TERM' : 'KILL';
    const send = async (): Promise<boolean> => !pod.silent && this.#sendFromInside(name, shortName);
    const patch = (body: object): Promise<unknown> =>
      this.client.json('PATCH', `pods/${name}`, { body }).catch(tolerate(404));
    const mark = { metadata: { annotations: { [SIGNALLED_ANNOTATION]: shortName } } };
    if (signal === 'SIGTERM') {
      const sent = (await send()) || (await send());
      // If both attempts failed, a deadline that has passed makes the kubelet send SIGTERM.
      await patch(sent ? mark : { ...mark, spec: { activeDeadlineSeconds: 1 } });
      return;
    }
    await patch(mark);
    await send();
    const stopped = await this.podWatch.waitFor(name, END_MS, hasStopped);
    if (!stopped) await this.client.delete('pods', name, { gracePeriodSeconds: 1 });
  }

  remove(name: string): Promise<void> {
    return this.pods.remove(name);
  }

  async #sendFromInside(name: string, signal: string): Promise<boolean> {
    try {
      const session = await Session.open(this.client, name, { command: script('signal.sh', [signal]) });
      const timer = setTimeout(() => session.close(), END_MS);
      return (await text(session.output).finally(() => clearTimeout(timer))) === 'sent\n';
    } catch (error) {
      if (error instanceof EngineUnavailable) throw error;
      return false;
    }
  }
}
