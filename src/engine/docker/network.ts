import type { NetworkInspectInfo } from 'dockerode';
import type { Logger } from 'pino';
import { type DockerClient, tolerate } from './client.js';
import type { Names } from './names.js';

const MTU = 'com.docker.network.driver.mtu';
const DEVICE = 'com.docker.network.bridge.name';
const ETHERNET_MTU = 1500;

const mtuOf = (network: NetworkInspectInfo | undefined): number =>
  Number(network?.Options?.[MTU] ?? network?.Options?.mtu) || ETHERNET_MTU;

/** The bridge that a runtime's sandboxes share, and on which they cannot reach each other. */
export class RunsNetwork {
  readonly name: string;
  /** The bridge's name on the host, for firewall rules. */
  readonly device: string;
  #podman = false;
  #mtu = ETHERNET_MTU;
  #warned = false;
  #ready: Promise<void> | undefined;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly options: { network?: string; mtu?: number },
    private readonly log?: Logger,
  ) {
    this.name = options.network ?? names.of('runs');
    this.device = `ozr-${names.instance}`;
  }

  /** False for a network that the operator has named. */
  get isOwn(): boolean {
    return !this.options.network;
  }

  /** The device that firewall rules must name, or why none would work. Undefined if there is no such network. */
  async bridge(make: boolean): Promise<{ device: string } | { fault: string } | undefined> {
    if (this.#podman) return { fault: "Podman's own rules come before the runtime's." };
    if (make) await this.ensure();
    const found = await this.#inspect(this.name);
    if (!found) return undefined;
    if (found.Driver !== 'bridge') return { fault: `the network ${this.name} is not a bridge.` };
    return { device: found.Options?.[DEVICE] ?? `br-${found.Id.slice(0, 12)}` };
  }

  /** Learns what the bridge should be like on this engine, and gives warnings about it. */
  async survey(podman: boolean): Promise<string[]> {
    this.#podman = podman;
    if (this.options.network) {
      if (await this.#inspect(this.name)) return [];
      return [`The engine has no network ${this.name}. Create it, or unset the network setting.`];
    }
    // The daemon's own `mtu` covers only its default bridge.
    this.#mtu = this.options.mtu ?? mtuOf(await this.#inspect('bridge'));
    return podman
      ? ['Podman cannot keep the sandboxes on one network apart. Use Docker where runs distrust each other.']
      : [];
  }

  /** Callers share one check, because Docker lets two concurrent creates make two networks of one name. */
  ensure(): Promise<void> {
    if (this.options.network) return Promise.resolve();
    return (this.#ready ??= this.#make().finally(() => (this.#ready = undefined)));
  }

  /** False while a sandbox is on it. The operator's own network is never removed. */
  async remove(): Promise<boolean> {
    return (await this.client.delete(`/networks/${this.names.of('runs')}`).catch(tolerate(403))) ?? false;
  }

  async #make(): Promise<void> {
    const found = await this.#inspect(this.name);
    if (found && !(await this.#makeWay(found))) return;
    const Options = {
      [DEVICE]: this.device,
      [MTU]: String(this.#mtu),
      ...(!this.#podman && { 'com.docker.network.bridge.enable_icc': 'false' }),
    };
    const labels = this.names.labels('network');
    const body = { Name: this.name, Driver: 'bridge', CheckDuplicate: true, Labels: labels, Options };
    await this.client.call('POST', '/networks/create', { body }).catch(tolerate(409));
  }

  /** A network's MTU cannot be changed, so one with the wrong MTU is removed when it is empty. */
  async #makeWay(found: NetworkInspectInfo): Promise<boolean> {
    if (mtuOf(found) === this.#mtu) return false;
    if (Object.keys(found.Containers ?? {}).length === 0 && (await this.remove())) return true;
    if (!this.#warned) {
      const facts = { network: this.name, mtu: mtuOf(found), wanted: this.#mtu };
      this.log?.warn(facts, 'the network keeps its old MTU while it is in use; restart the server when no agent runs');
    }
    this.#warned = true;
    return false;
  }

  #inspect(name: string): Promise<NetworkInspectInfo | undefined> {
    return this.client.json<NetworkInspectInfo>('GET', `/networks/${encodeURIComponent(name)}`).catch(tolerate(404));
  }
}
