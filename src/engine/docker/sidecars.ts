import { randomBytes } from 'node:crypto';
import { LaunchError } from '../engine.js';
import type { Notes } from '../engine.js';
import { DockerError } from './client.js';
import type { DockerClient } from './client.js';
import { mendLinks } from './mend-links.js';
import type { Names } from './names.js';
import type { ScratchContainers } from './scratch.js';
import type { Volumes } from './volumes.js';

const IMAGE_LABEL = 'oz-runtime.image';
const TARGET = '/.oz-runtime-sidecar';
const UNPACK_DEADLINE_MS = 3_600_000;

export function volumeMount(source: string, target: string, readOnly: boolean): object {
  return { Type: 'volume', Source: source, Target: target, ReadOnly: readOnly, VolumeOptions: { NoCopy: true } };
}

/**
 * Read-only sidecars, each unpacked into a volume once for its image id. A volume counts only after its name is in
 * the notes, and every attempt has a new name, so one that was filled in part is never mounted.
 */
export class Sidecars {
  readonly #filling = new Map<string, { volume: string; done: Promise<string> }>();
  readonly #prefix: string;

  constructor(
    private readonly client: DockerClient,
    private readonly volumes: Volumes,
    private readonly scratch: ScratchContainers,
    private readonly notes: Notes,
    names: Names,
  ) {
    this.#prefix = names.of('sidecar-');
  }

  /** The image's volume, going by the notes. Check it with `isIntact` once a container holds it. */
  volumeOf(imageId: string): Promise<string> {
    const known = this.notes.get(`sidecar:${imageId}`);
    if (known) return Promise.resolve(known);
    let filling = this.#filling.get(imageId);
    if (!filling) {
      const volume = `${this.#prefix}${imageId.replace(/^.*:/, '').slice(0, 16)}-${randomBytes(3).toString('hex')}`;
      filling = { volume, done: this.#fill(imageId, volume).finally(() => this.#filling.delete(imageId)) };
      this.#filling.set(imageId, filling);
    }
    return filling.done;
  }

  /** A pruned volume comes back empty and unlabelled when a container names it. Such a one is forgotten. */
  async isIntact(imageId: string, volume: string): Promise<boolean> {
    if ((await this.volumes.inspect(volume))?.Labels?.[IMAGE_LABEL] === imageId) return true;
    if (this.notes.get(`sidecar:${imageId}`) === volume) this.notes.delete(`sidecar:${imageId}`);
    return false;
  }

  /** Copies an image's whole filesystem to a path in a container, running neither. */
  async unpack(imageId: string, container: string, path: string): Promise<void> {
    await this.scratch.use(imageId, [], async (source) => {
      const copy = async (mend: boolean): Promise<void> => {
        const exported = await this.client.stream('GET', `/containers/${source}/export`);
        const archive = mend ? mendLinks(exported) : exported;
        await this.client
          .call('PUT', `/containers/${container}/archive`, { query: { path }, archive, deadline: UNPACK_DEADLINE_MS })
          .finally(() => exported.destroy());
      };
      // Such links are rare, and to look for them would slow every other sidecar down.
      await copy(false)
        .catch((error: unknown) => {
          if (error instanceof DockerError && error.message.includes('invalid symlink')) return copy(true);
          throw error;
        })
        .catch((error: unknown) => {
          if (!(error instanceof DockerError)) throw error;
          throw new LaunchError(
            'sidecar_prep',
            `Cannot unpack a sidecar: ${error.message}`,
            "Check the engine's free space.",
          );
        });
    });
  }

  async forget(imageId: string): Promise<boolean> {
    const volume = this.notes.get(`sidecar:${imageId}`);
    if (volume && !(await this.volumes.remove(volume))) return false;
    this.notes.delete(`sidecar:${imageId}`);
    return true;
  }

  async sweep(): Promise<void> {
    for (const { Name, Labels } of await this.volumes.list(this.#prefix)) {
      const imageId = Labels?.[IMAGE_LABEL] ?? '';
      const wanted = this.#filling.get(imageId)?.volume ?? this.notes.get(`sidecar:${imageId}`);
      if (Name !== wanted) await this.volumes.remove(Name);
    }
  }

  async #fill(imageId: string, volume: string): Promise<string> {
    await this.volumes.create(volume, 'sidecar', { [IMAGE_LABEL]: imageId });
    await this.scratch.use(imageId, [volumeMount(volume, TARGET, false)], async (target) => {
      await this.unpack(imageId, target, TARGET);
      this.notes.set(`sidecar:${imageId}`, volume);
    });
    return volume;
  }
}
