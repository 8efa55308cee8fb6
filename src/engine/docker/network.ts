import { existsSync } from 'node:fs';
import type { NetworkInspectInfo } from 'dockerode';
import type { Logger } from 'pino';
import type { Settings } from '../../config/settings.js';
import type { Cached } from '../cached.js';
import type { Warning } from '../engine.js';
import { tolerate } from '../http-error.js';
import type { Names } from '../names.js';
import type { DockerClient } from './client.js';
import { type Daemon, MTU_OPTION, mtuOf } from './daemon.js';

const DEVICE_OPTION = 'com.docker.network.bridge.name';

/** The bridge that a runtime's sandboxes share, and on which they cannot reach each other. */
export class RunsNetwork {
  readonly name: string;
  /** The bridge's name on the host, for firewall rules. */
  readonly device: string;
  /** False for a network that the operator has named. */
  readonly isOwn: boolean;
  #warned = false;
  #ready: Promise<void> | undefined;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly daemon: Cached<Daemon>,
    private readonly settings: Pick<Settings, 'network' | 'mtu'>,
    private readonly log?: Logger,
  ) {
    this.isOwn = !settings.network;
    this.name = settings.network ?? names.of('runs');
    this.device = `ozr-${names.instance}`;
  }

  /** The device that firewall rules must name, or why none would work. Undefined if there is no such network. */
  async bridge({ create }: { create: boolean }): Promise<{ device: string } | { fault: string } | undefined> {
    if ((await this.daemon.get()).podman) return { fault: "Podman's own rules come before the runtime's." };
    if (create) await this.ensure();
    const found = await this.#inspect();
    if (!found) return undefined;
    if (found.Driver !== 'bridge') return { fault: `the network ${this.name} is not a bridge.` };
    return { device: found.Options?.[DEVICE_OPTION] ?? `br-${found.Id.slice(0, 12)}` };
  }

  /** True if this process sees the runtime's own bridge. It is then in the engine's network, and has the same loopback. */
  isVisible(): boolean {
    return existsSync(`/proc/sys/net/ipv4/conf/${this.device}`);
  }

  async warnings(): Promise<Warning[]> {
    if (!this.isOwn) {
      if (await this.#inspect()) return [];
      return [[`The engine has no network ${this.name}.`, `Create it, or unset the network setting.`]];
    }
    if (!(await this.daemon.get()).podman) return [];
    return [['Podman cannot keep the sandboxes on one network apart.', 'Use Docker where runs distrust each other.']];
  }

  /** Callers share one check, because Docker lets two concurrent creates make two networks of one name. */
  async ensure(): Promise<void> {
    if (!this.isOwn) return;
    this.#ready ??= this.#make().finally(() => (this.#ready = undefined));
    await this.#ready;
  }

  /** Resolves to false while a sandbox is on the network. The operator's own network is never removed. */
  async remove(): Promise<boolean> {
    return (await this.client.delete(`/networks/${this.names.of('runs')}`).catch(tolerate(403))) ?? false;
  }

  async #make(): Promise<void> {
    const { podman, defaultMtu } = await this.daemon.get();
    const mtu = this.settings.mtu ?? defaultMtu;
    const found = await this.#inspect();
    if (found && !(await this.#removeIfOutdated(found, mtu))) return;
    const Options = {
      [DEVICE_OPTION]: this.device,
      [MTU_OPTION]: String(mtu),
      ...(!podman && { 'com.docker.network.bridge.enable_icc': 'false' }),
    };
    const labels = this.names.labels('network');
    const body = { Name: this.name, Driver: 'bridge', CheckDuplicate: true, Labels: labels, Options };
    await this.client.call('POST', '/networks/create', { body }).catch(tolerate(409));
  }

  /** A network's MTU cannot be changed, so one with the wrong MTU is removed when it is empty. */
  async #removeIfOutdated(found: NetworkInspectInfo, mtu: number): Promise<boolean> {
    if (mtuOf(found) === mtu) return false;
    if (Object.keys(found.Containers ?? {}).length === 0 && (await this.remove())) return true;
    if (!this.#warned) {
      const facts = { network: this.name, mtu: mtuOf(found), wanted: mtu };
      this.log?.warn(facts, 'the network keeps its old MTU while it is in use; restart the server when no agent runs');
    }
    this.#warned = true;
    return false;
  }

  #inspect(): Promise<NetworkInspectInfo | undefined> {
    return this.client.find(`/networks/${encodeURIComponent(this.name)}`);
  }
}
