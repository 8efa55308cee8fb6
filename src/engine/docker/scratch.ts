import { randomBytes } from 'node:crypto';
import type { DockerClient } from './client.js';
import { listContainers, removeContainer } from './containers.js';
import type { Names } from './names.js';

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
    for (const { name } of await listContainers(this.client, this.names, 'scratch')) {
      if (!this.#inUse.has(name)) await removeContainer(this.client, name);
    }
  }
}
