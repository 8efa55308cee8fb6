import type { ImageInfo } from 'dockerode';
import type { Cached } from '../cached.js';
import type { EngineBuiltImages, Image } from '../images.js';
import type { Names } from '../names.js';
import type { DockerClient } from './client.js';
import { type Daemon, isGvisor } from './daemon.js';
import { UNPACK_DEADLINE_MS } from './scratch.js';

/** Images committed from sandboxes. Each has a tag, so that `docker image prune` leaves it alone. */
export class DockerBuiltImages implements EngineBuiltImages {
  readonly #repository: string;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly daemon: Cached<Daemon>,
    private readonly ociRuntime: string | undefined,
  ) {
    this.#repository = names.of('prebuild');
  }

  /** A commit leaves out volumes, and whatever a container under gVisor has written. */
  async canBuildFrom({ volumes = [] }: Image): Promise<boolean> {
    const { info } = await this.daemon.get();
    return volumes.length === 0 && !isGvisor(this.ociRuntime ?? info.DefaultRuntime);
  }

  async commit(sandbox: string): Promise<string> {
    const tag = sandbox.slice(this.names.of('').length);
    const query = { container: sandbox, repo: this.#repository, tag };
    await this.client.call('POST', '/commit', { query, body: {}, deadline: UNPACK_DEADLINE_MS });
    // Podman answers a commit with an id in another form than the one by which it lists the image.
    return (await this.client.json<{ Id: string }>('GET', `/images/${this.#repository}:${tag}/json`)).Id;
  }

  /** An image has the labels of its sandbox. With `noprune`, its parent stays even if that has no tag. */
  async keepOnly(ids: string[]): Promise<void> {
    const query = { filters: { label: this.names.selector() } };
    for (const { Id, RepoTags } of await this.client.json<ImageInfo[]>('GET', '/images/json', { query })) {
      const tag = RepoTags?.find((name) => name.split('/').at(-1)?.startsWith(`${this.#repository}:`));
      if (tag && !ids.includes(Id)) await this.client.delete(`/images/${tag}`, { noprune: true });
    }
  }
}
