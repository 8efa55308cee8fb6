import type { NetworkInspectInfo } from 'dockerode';
import { tolerate } from './client.js';
import type { DockerClient } from './client.js';
import type { Names } from './names.js';

const MTU = 'com.docker.network.driver.mtu';

/** The bridge that a runtime's sandboxes share, and on which they cannot reach each other. */
export class RunsNetwork {
  readonly name: string;
  /** The bridge's name on the host, for firewall rules. */
  readonly device: string;
  #ready: Promise<void> | undefined;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly options: { network?: string; mtu?: number },
  ) {
    this.name = options.network ?? names.of('runs');
    this.device = `ozr-${names.instance}`;
  }

  /** Callers share one check, because Docker lets two concurrent creates make two networks of one name. */
  ensure(podman: boolean): Promise<void> {
    if (this.options.network) return Promise.resolve();
    return (this.#ready ??= this.#make(podman).finally(() => (this.#ready = undefined)));
  }

  /** Never the operator's own network. */
  async remove(): Promise<void> {
    await this.client.delete(`/networks/${this.names.of('runs')}`);
  }

  async #make(podman: boolean): Promise<void> {
    if (await this.#inspect(this.name)) return;
    const mtu = this.options.mtu ?? (await this.#inspect('bridge'))?.Options?.[MTU];
    const isolation = {
      'com.docker.network.bridge.enable_icc': 'false',
      'com.docker.network.bridge.name': this.device,
    };
    await this.client
      .call('POST', '/networks/create', {
        body: {
          Name: this.name,
          Driver: 'bridge',
          CheckDuplicate: true,
          Labels: this.names.labels('network'),
          Options: podman ? {} : { ...isolation, ...(mtu ? { [MTU]: String(mtu) } : {}) },
        },
      })
      .catch(tolerate(409));
  }

  #inspect(name: string): Promise<NetworkInspectInfo | undefined> {
    return this.client.json<NetworkInspectInfo>('GET', `/networks/${name}`).catch(tolerate(404));
  }
}
