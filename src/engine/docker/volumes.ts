import type { Ledger } from '../engine.js';
import { type DockerClient, tolerate } from './client.js';
import type { Names, Role } from './names.js';

export interface Volume {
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
    return this.client.json<Volume>('GET', `/volumes/${name}`).catch(tolerate(404));
  }

  /** By name and not by label, to find those that the engine made anew for a container after a prune. */
  async list(prefix: string): Promise<Volume[]> {
    return (await this.#matching({ name: [prefix] })).filter(({ Name }) => Name.startsWith(prefix));
  }

  /** Removes the writable sidecars of sandboxes that someone removed without their volumes, as a prune does. */
  async sweepPrivate(): Promise<void> {
    for (const { Name, Labels } of await this.#matching({ ...this.names.filter('private'), dangling: ['true'] })) {
      if (this.names.owns(Labels, 'private')) await this.remove(Name);
    }
  }

  /** False while a container uses it. */
  remove(name: string): Promise<boolean> {
    return this.client.delete(`/volumes/${name}`);
  }

  async #matching(filters: object): Promise<Volume[]> {
    return (
      (await this.client.json<{ Volumes: Volume[] | null }>('GET', '/volumes', { query: { filters } })).Volumes ?? []
    );
  }
}

/** Keeps the ledger in the name of an empty volume, the cheapest thing that an engine stores for good. */
export class LedgerVolume {
  readonly #prefix: string;

  constructor(
    private readonly volumes: Volumes,
    names: Names,
  ) {
    this.#prefix = names.of('ledger-');
  }

  async read(): Promise<Ledger | undefined> {
    const entries = (await this.volumes.list(this.#prefix)).map(({ Name }) => {
      const [launches = 0, acceptedAt = 0] = Name.slice(this.#prefix.length).split('-').map(Number);
      return { launches, acceptedAt };
    });
    return entries.sort((a, b) => b.launches - a.launches)[0];
  }

  async write({ launches, acceptedAt }: Ledger): Promise<void> {
    const name = `${this.#prefix}${launches}-${acceptedAt}`;
    const before = (await this.volumes.list(this.#prefix)).map(({ Name }) => Name);
    if (!before.includes(name)) await this.volumes.create(name, 'ledger');
    for (const older of before) if (older !== name) await this.volumes.remove(older);
  }
}
