import { createInterface } from 'node:readline';
import type { ContainerInspectInfo } from 'dockerode';
import { CANARY_PORT, PROXY_PORT } from '../../proxy/protocol.js';
import type { Cached } from '../cached.js';
import { LaunchError } from '../errors.js';
import type { IsolationState, NetworkIsolation, ProxyProgram } from '../isolation.js';
import type { Names } from '../names.js';
import { channelOver } from './channel.js';
import type { DockerClient } from './client.js';
import { OFFLINE } from './container-config.js';
import { removeContainer } from './containers.js';
import type { Daemon } from './daemon.js';
import { addFiles } from './files.js';
import type { Firewall } from './firewall/firewall.js';
import { FIREWALL_SCRIPT } from './firewall/script.js';
import type { RunsNetwork } from './network.js';
import { OfflineNetwork } from './offline-network.js';

const ANSWER_MS = 60_000;
const PROXY_MEMORY = 2 ** 29;
/** An image that Compose built carries its service's labels, which would make Compose adopt our containers. */
const NOT_COMPOSE = { 'com.docker.compose.project': '', 'com.docker.compose.service': '' };

/** Isolates offline sandboxes with an internal network, and firewall rules that open only the proxy's port on it. */
export class DockerIsolation implements NetworkIsolation {
  readonly network: OfflineNetwork;
  readonly #proxy: string;
  readonly #prober: string;
  readonly #listener: string;
  /** True from when the rules are put back until `ensure` reports that, which a failure in between can delay. */
  #rulesRestored = false;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly daemon: Cached<Daemon>,
    private readonly runs: RunsNetwork,
    private readonly firewall: Firewall,
    private readonly ociRuntime: string | undefined,
  ) {
    this.network = new OfflineNetwork(client, names);
    this.#proxy = names.of('proxy');
    this.#prober = names.of('probe');
    this.#listener = names.of('probe-listener');
  }

  async ensure(program: ProxyProgram): Promise<IsolationState> {
    const { proxy: address } = await this.network.ensure();
    const args = ['fence', this.network.device, address, String(PROXY_PORT)];
    const { words, error } = await this.firewall.run(args);
    this.#rulesRestored ||= words.includes('added');
    await this.#ensureProxy(program, address);
    if (words.length > 0) {
      const fix = words.includes('no-device')
        ? "The engine's bridges are not in a firewall that the server can reach. Use Docker as root."
        : "Check that Docker uses iptables, and that br_netfilter is loaded, so that a bridge's traffic passes DOCKER-USER.";
      const rules = this.#rulesRestored ? 'mended' : 'held';
      this.#rulesRestored = false;
      return { proxy: this.#proxy, address, rules, fix };
    }
    const remedy = `Give it CAP_NET_ADMIN, or on the engine's host, at each boot, run: sudo sh ${FIREWALL_SCRIPT} ${args.join(' ')}`;
    const fix = `The server cannot set the firewall's rules (${error}). ${remedy}`;
    return { proxy: this.#proxy, address, rules: 'unknown', fix };
  }

  async removeProxy(): Promise<void> {
    await this.#remove(this.#proxy, this.#prober, this.#listener);
  }

  async addresses(): Promise<Map<string, string>> {
    const addresses = await this.network.addresses();
    for (const own of [this.#proxy, this.#prober]) addresses.delete(own);
    return addresses;
  }

  async hostname(sandbox: string): Promise<string | undefined> {
    return (await this.client.find<ContainerInspectInfo>(`/containers/${sandbox}/json`))?.Config.Hostname;
  }

  async probe(program: ProxyProgram): Promise<string> {
    const { gateway, proxy } = await this.network.ensure();
    const outside = (await this.#inspectProxy())?.NetworkSettings.Networks[this.runs.name]?.IPAddress;
    try {
      await this.#create(this.#listener, program, ['listen', gateway], { NetworkMode: 'host', UsernsMode: 'host' });
      const targets = [
        `proxy=${proxy}:${PROXY_PORT}`,
        `neighbour=${proxy}:${CANARY_PORT}`,
        `host=${gateway}:${await this.#firstLine(this.#listener)}`,
        ...(outside ? [`outside=${outside}:${CANARY_PORT}`] : []),
      ];
      const cutOff = { NetworkMode: this.network.name, Runtime: this.ociRuntime, Dns: OFFLINE.Dns };
      await this.#create(this.#prober, program, ['probe', ...targets], cutOff);
      return await this.#firstLine(this.#prober);
    } finally {
      await this.#remove(this.#prober, this.#listener);
    }
  }

  /** Removes the network and its rules, once nothing is on it. */
  async purge(): Promise<void> {
    if (await this.network.remove()) await this.firewall.remove(this.network.device);
  }

  async #ensureProxy(program: ProxyProgram, address: string): Promise<void> {
    const found = await this.#inspectProxy();
    const attached = found?.NetworkSettings.Networks[this.network.name]?.IPAddress === address;
    if (found?.State.Status === 'running' && attached) return;
    await this.runs.ensure();
    const { info } = await this.daemon.get();
    const limits = info.MemoryLimit && { Memory: PROXY_MEMORY };
    await this.#create(this.#proxy, program, ['serve'], { NetworkMode: this.runs.name, ...limits });
    const body = { Container: this.#proxy, EndpointConfig: { IPAMConfig: { IPv4Address: address } } };
    await this.client.call('POST', `/networks/${this.network.name}/connect`, { body });
    await this.client.call('POST', `/containers/${this.#proxy}/start`);
  }

  #inspectProxy(): Promise<ContainerInspectInfo | undefined> {
    return this.client.find(`/containers/${this.#proxy}/json`);
  }

  /** Each of these containers has a fixed name, so a container that a crash left under that name is replaced. */
  async #create(name: string, { image, files, command }: ProxyProgram, args: string[], host: object): Promise<void> {
    const body = {
      Image: image.id,
      Entrypoint: [...command, ...args],
      User: '65534:65534',
      WorkingDir: '/',
      Healthcheck: { Test: ['NONE'] },
      Labels: { ...this.names.labels('fence'), ...NOT_COMPOSE },
      HostConfig: {
        CapDrop: ['ALL'],
        SecurityOpt: ['no-new-privileges'],
        LogConfig: { Type: 'json-file', Config: { 'max-size': '1m' } },
        ...host,
      },
    };
    await this.#remove(name);
    await this.client.call('POST', '/containers/create', { query: { name }, body });
    await addFiles(this.client, name, files);
  }

  /** Starts a container, and resolves to the first line that it prints. */
  async #firstLine(name: string): Promise<string> {
    const query = { stream: true, stdout: true };
    const channel = channelOver(await this.client.hijack(`/containers/${name}/attach`, { query }));
    const timer = setTimeout(() => channel.close(), ANSWER_MS);
    try {
      await this.client.call('POST', `/containers/${name}/start`);
      for await (const line of createInterface(channel.output)) return line;
    } finally {
      clearTimeout(timer);
      channel.close();
    }
    throw new LaunchError('container_start', `${name} gave no answer.`, 'Check that proxy_image has Node 26 or later.');
  }

  async #remove(...names: string[]): Promise<void> {
    await Promise.all(names.map((name) => removeContainer(this.client, name)));
  }
}
