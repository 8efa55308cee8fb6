import type { Names, Role } from '../names.js';
import type { DockerClient } from './client.js';
import { containerOf } from './private-volumes.js';

interface Volume {
  Name: string;
  Labels: Record<string, string> | null;
}

export class Volumes {
  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
  ) {}

  async create(name: string, role: Role, labels: Record<string, string> = {}): Promise<void> {
    await this.client.call('POST', '/volumes/create', {
      body: { Name: name, Labels: { ...this.names.labels(role), ...labels } },
    });
  }

  inspect(name: string): Promise<Volume | undefined> {
    return this.client.find(`/volumes/${name}`);
  }

  /** Lists by name, because a volume that the engine recreated after a prune has no labels. */
  async list(prefix: string): Promise<Volume[]> {
    return (await this.#matching({ name: [prefix] })).filter(({ Name }) => Name.startsWith(prefix));
  }

  /** Removes the volumes that outlived their containers, as they do in a prune or if the engine stops in a removal. */
  async sweepPrivate(): Promise<void> {
    for (const { Name, Labels } of await this.#matching({ dangling: ['true'] })) {
      // Those that an earlier version made have only their labels.
      const isPrivate = containerOf(Name)?.startsWith(this.names.of('')) ?? this.names.owns(Labels, 'private');
      if (isPrivate) await this.remove(Name);
    }
  }

  /** Resolves to false while a container uses the volume. */
  remove(name: string): Promise<boolean> {
    return this.client.delete(`/volumes/${name}`);
  }

  async #matching(filters: object): Promise<Volume[]> {
    const found = await this.client.json<{ Volumes: Volume[] | null }>('GET', '/volumes', { query: { filters } });
    return found.Volumes ?? [];
  }
}
