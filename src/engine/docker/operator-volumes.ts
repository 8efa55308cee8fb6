import type { IncomingMessage } from 'node:http';
import { posix } from 'node:path';
import { LRUCache } from 'lru-cache';
import { parseVolume } from '../../config/volumes.js';
import { tolerate } from '../http-error.js';
import type { DockerClient } from './client.js';
import type { ScratchContainers } from './scratch.js';

/**
 * Resolves the links in the `volumes` setting's targets, for each image. Docker 28.5 cannot write a file into a
 * container that has a mount behind an absolute link, and in most images /var/run/docker.sock is behind one.
 */
export class OperatorVolumes {
  readonly #byImage = new LRUCache<string, string[]>({ max: 256 });

  constructor(
    private readonly volumes: string[],
    private readonly client: DockerClient,
    private readonly scratch: ScratchContainers,
  ) {}

  async bindsFor(imageId: string): Promise<string[]> {
    if (this.volumes.length === 0) return [];
    const binds = this.#byImage.get(imageId) ?? (await this.scratch.use(imageId, [], (name) => this.#resolveAll(name)));
    this.#byImage.set(imageId, binds);
    return binds;
  }

  async #resolveAll(container: string): Promise<string[]> {
    const binds: string[] = [];
    for (const volume of this.volumes) {
      const { source, target, options } = parseVolume(volume);
      let folder = '/';
      for (const name of posix.dirname(target).split('/').filter(Boolean))
        folder = await this.#resolveLink(container, posix.join(folder, name));
      binds.push([source, posix.join(folder, posix.basename(target)), options].filter(Boolean).join(':'));
    }
    return binds;
  }

  /** Where a path leads if it is a link, and otherwise the path itself. */
  async #resolveLink(container: string, path: string): Promise<string> {
    const response = await this.client
      .stream('HEAD', `/containers/${container}/archive`, { query: { path } })
      .catch(tolerate(404));
    const stat = (response?.resume() as IncomingMessage | undefined)?.headers['x-docker-container-path-stat'];
    if (typeof stat !== 'string') return path;
    return (JSON.parse(Buffer.from(stat, 'base64').toString()) as { linkTarget?: string }).linkTarget || path;
  }
}
