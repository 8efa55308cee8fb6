import { randomBytes } from 'node:crypto';
import type { ContainerInfo } from 'dockerode';
import type { DockerClient } from './client.js';
import type { Names } from './names.js';

export async function removeContainer(client: DockerClient, name: string): Promise<void> {
  // With force, the only conflict is another removal that is already under way.
  await client.delete(`/containers/${name}`, { force: true, v: true });
}

/** Containers that are never started: the only way that the API gives to an image's or a volume's files. */
export class ScratchContainers {
  readonly #inUse = new Set<string>();

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
  ) {}

  async use<T>(imageId: string, mounts: object[], work: (name: string) => Promise<T>): Promise<T> {
    const name = this.names.of(`scratch-${randomBytes(6).toString('hex')}`);
    this.#inUse.add(name);
    try {
      await this.client.call('POST', '/containers/create', {
        query: { name },
        body: {
          Image: imageId,
          Entrypoint: ['/never-started'],
          Labels: this.names.labels('scratch'),
          HostConfig: { Mounts: mounts, NetworkMode: 'none' },
        },
      });
      return await work(name);
    } finally {
      // What cannot be removed now is left to the sweep.
      await removeContainer(this.client, name).catch(() => undefined);
      this.#inUse.delete(name);
    }
  }

  async sweep(): Promise<void> {
    const query = { all: true, filters: this.names.filter('scratch') };
    for (const { Names } of await this.client.json<ContainerInfo[]>('GET', '/containers/json', { query })) {
      const name = Names[0]?.slice(1);
      if (name && !this.#inUse.has(name)) await removeContainer(this.client, name);
    }
  }
}
