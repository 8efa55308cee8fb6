import { randomBytes } from 'node:crypto';
import type { Notes } from '../engine.js';
import type { Mount } from './private-volumes.js';
import type { ScratchContainers } from './scratch.js';
import type { Unpacker } from './unpacker.js';
import type { Volumes } from './volumes.js';

const IMAGE_LABEL = 'oz-runtime.image';
const TARGET = '/.oz-runtime-sidecar';

export function volumeMount(source: string, target: string, readOnly: boolean): Mount {
  return { Type: 'volume', Source: source, Target: target, ReadOnly: readOnly, VolumeOptions: { NoCopy: true } };
}

/**
 * Read-only sidecars, each unpacked into a volume once for its image id. A volume counts only after its name is in
 * the notes, and every attempt has a new name, so one that was filled in part is never mounted.
 */
export class Sidecars {
  readonly #filling = new Map<string, { volume: string; done: Promise<string> }>();

  constructor(
    private readonly unpacker: Unpacker,
    private readonly volumes: Volumes,
    private readonly scratch: ScratchContainers,
    private readonly notes: Notes,
    private readonly prefix: string,
  ) {}

  /** The image's volume, which is filled if the notes name none. A prune can remove it until a container mounts it. */
  volumeOf(imageId: string): Promise<string> {
    const known = this.notes.get(`sidecar:${imageId}`);
    if (known) return Promise.resolve(known);
    let filling = this.#filling.get(imageId);
    if (!filling) {
      const volume = `${this.prefix}${imageId.replace(/^.*:/, '').slice(0, 16)}-${randomBytes(3).toString('hex')}`;
      filling = { volume, done: this.#fill(imageId, volume).finally(() => this.#filling.delete(imageId)) };
      this.#filling.set(imageId, filling);
    }
    return filling.done;
  }

  /** Docker recreates a pruned volume, empty and unlabelled, when it is mounted. This detects and forgets one. */
  async isIntact(imageId: string, volume: string): Promise<boolean> {
    if ((await this.volumes.inspect(volume))?.Labels?.[IMAGE_LABEL] === imageId) return true;
    if (this.notes.get(`sidecar:${imageId}`) === volume) this.notes.delete(`sidecar:${imageId}`);
    return false;
  }

  async forget(imageId: string): Promise<boolean> {
    const volume = this.notes.get(`sidecar:${imageId}`);
    if (volume && !(await this.volumes.remove(volume))) return false;
    this.notes.delete(`sidecar:${imageId}`);
    return true;
  }

  async sweep(): Promise<void> {
    for (const { Name, Labels } of await this.volumes.list(this.prefix)) {
      const imageId = Labels?.[IMAGE_LABEL] ?? '';
      const wanted = this.#filling.get(imageId)?.volume ?? this.notes.get(`sidecar:${imageId}`);
      if (Name !== wanted) await this.volumes.remove(Name);
    }
  }

  async #fill(imageId: string, volume: string): Promise<string> {
    await this.volumes.create(volume, 'sidecar', { [IMAGE_LABEL]: imageId });
    await this.scratch.use(imageId, [volumeMount(volume, TARGET, false)], async (target) => {
      await this.unpacker.unpack(imageId, target, TARGET);
      this.notes.set(`sidecar:${imageId}`, volume);
    });
    return volume;
  }
}
