import type { NetworkInspectInfo } from 'dockerode';
import { LaunchError } from '../errors.js';
import type { Names } from '../names.js';
import type { DockerClient } from './client.js';
import type { Daemon } from './daemon.js';

interface Addressing {
  gateway: string;
  proxy: string;
}

const toNumber = (address: string): number => address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
const toAddress = (value: number): string => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');

/** Sandboxes get the upper half of the subnet, so that none can take the proxy's address while the proxy is down. */
function divide(subnet: string): Addressing & { range: string } {
  const [address = '', bits] = subnet.split('/');
  const first = toNumber(address);
  const range = `${toAddress(first + 2 ** (31 - Number(bits)))}/${Number(bits) + 1}`;
  return { gateway: toAddress(first + 1), proxy: toAddress(first + 2), range };
}

/** Throws if this engine cannot limit a sandbox to the proxy. */
export function assertCanIsolate({ info, podman }: Daemon): void {
  const refusal = (cause: string, fix: string): LaunchError => {
    const hint = `${fix}, or make the constraint soft with hard: false.`;
    return new LaunchError('container_create', `deny_network cannot be enforced. ${cause}`, hint);
  };
  if (podman) throw refusal("Podman's bridges are beyond the runtime's firewall rules.", 'Use Docker');
  if (!info.FirewallBackend?.Driver?.startsWith('nftables')) return;
  // No rule in another table can let through what Docker's own table drops.
  const cause = "Docker's nftables backend has no DOCKER-USER chain, in which the runtime opens the way to the proxy.";
  throw refusal(cause, 'Set "firewall-backend" to "iptables" in daemon.json');
}

/** The internal bridge of offline sandboxes. It has no route out, and carries only what a firewall rule accepts. */
export class OfflineNetwork {
  readonly name: string;
  readonly device: string;
  #ready: Promise<Addressing> | undefined;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
  ) {
    this.name = names.of('offline');
    this.device = `ozo-${names.instance}`;
  }

  /** Callers share one check, because Docker lets two concurrent creates make two networks of one name. */
  ensure(): Promise<Addressing> {
    this.#ready ??= this.#make().finally(() => (this.#ready = undefined));
    return this.#ready;
  }

  async addresses(): Promise<Map<string, string>> {
    const members = Object.values((await this.#inspect())?.Containers ?? {});
    return new Map(members.map(({ Name, IPv4Address }) => [Name, IPv4Address.replace(/\/.*/, '')]));
  }

  /** Resolves to true if the network existed and has been removed. */
  async remove(): Promise<boolean> {
    return (await this.#inspect()) !== undefined && this.client.delete(`/networks/${this.name}`);
  }

  /** Docker allows a fixed address only in an explicit subnet, so a temporary network is made to get a free one. */
  async #make(): Promise<Addressing> {
    const network = (await this.#inspect()) ?? (await this.#create([]));
    const { Subnet, IPRange } = network?.IPAM?.Config?.[0] ?? {};
    if (!Subnet) throw new LaunchError('container_create', `${this.name} has no subnet.`, 'Remove that network.');
    const { range, ...addressing } = divide(Subnet);
    if (!IPRange) {
      await this.remove();
      await this.#create([{ Subnet, IPRange: range, Gateway: addressing.gateway }]);
    }
    return addressing;
  }

  async #create(Config: object[]): Promise<NetworkInspectInfo | undefined> {
    const body = {
      Name: this.name,
      Driver: 'bridge',
      CheckDuplicate: true,
      Internal: true,
      EnableIPv6: false,
      IPAM: { Driver: 'default', Config },
      Labels: this.names.labels('network'),
      Options: { 'com.docker.network.bridge.name': this.device, 'com.docker.network.bridge.enable_icc': 'false' },
    };
    await this.client.call('POST', '/networks/create', { body });
    return this.#inspect();
  }

  #inspect(): Promise<NetworkInspectInfo | undefined> {
    return this.client.find(`/networks/${this.name}`);
  }
}
