import { randomBytes } from 'node:crypto';
import type { ImageInfo, ImageInspectInfo } from 'dockerode';
import type { Names } from '../names.js';
import type { DockerClient } from './client.js';
import { listContainers, removeContainer } from './containers.js';
import { declaredVolumes, type Mount, privateMounts } from './private-volumes.js';

export const UNPACK_DEADLINE_MS = 3_600_000;

/** Temporary containers, each removed after one piece of work. `sweep` removes those that a crash leaves behind. */
export class ScratchContainers {
  readonly #inUse = new Set<string>();

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
  ) {}

  /** Runs `work` with a container that is never started, the API's only way to reach an image's or a volume's files. */
  async use<T>(imageId: string, mounts: Mount[], work: (name: string) => Promise<T>): Promise<T> {
    const declared = declaredVolumes(await this.client.json<ImageInspectInfo>('GET', `/images/${imageId}/json`));
    const taken = mounts.map(({ Target }) => Target);
    const name = this.#newName();
    const Mounts = [...mounts, ...privateMounts(this.names, name, { declared, taken })];
    const config = { Image: imageId, Entrypoint: ['/never-started'], HostConfig: { Mounts, NetworkMode: 'none' } };
    // The engine may copy a whole image into a mount before it answers.
    return this.#use(name, config, UNPACK_DEADLINE_MS, work);
  }

  useWith<T>(config: object, deadline: number, work: (name: string) => Promise<T>): Promise<T> {
    return this.#use(this.#newName(), config, deadline, work);
  }

  #newName(): string {
    return this.names.of(`scratch-${randomBytes(6).toString('hex')}`);
  }

  async #use<T>(name: string, config: object, deadline: number, work: (name: string) => Promise<T>): Promise<T> {
    this.#inUse.add(name);
    try {
      await this.client.call('POST', '/containers/create', {
        query: { name },
        deadline,
        body: { ...config, Labels: this.names.labels('scratch') },
      });
      return await work(name);
    } finally {
      // What cannot be removed now is left to the sweep.
      await removeContainer(this.client, name).catch(() => undefined);
      this.#inUse.delete(name);
    }
  }

  /** Runs `work` with an image committed from a scratch container. The image inherits the container's labels. */
  async useImageOf<T>(container: string, work: (imageId: string) => Promise<T>): Promise<T> {
    const call = { query: { container }, body: {}, deadline: UNPACK_DEADLINE_MS };
    const { Id } = await this.client.json<{ Id: string }>('POST', '/commit', call);
    try {
      return await work(Id);
    } finally {
      await this.#removeImage(Id).catch(() => undefined);
    }
  }

  async sweep(): Promise<void> {
    for (const { name } of await listContainers(this.client, this.names, 'scratch')) {
      if (!this.#inUse.has(name)) await removeContainer(this.client, name);
    }
    const query = { filters: { label: this.names.selector('scratch') } };
    for (const { Id, Labels } of await this.client.json<ImageInfo[]>('GET', '/images/json', { query })) {
      if (this.#inUse.size === 0 && this.names.owns(Labels, 'scratch')) await this.#removeImage(Id);
    }
  }

  /** With `noprune`, the parent image stays even if it has no tag. */
  #removeImage(id: string): Promise<boolean> {
    return this.client.delete(`/images/${id}`, { noprune: true });
  }
}
