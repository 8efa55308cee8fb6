import type { ContainerInfo } from 'dockerode';
import pLimit from 'p-limit';
import { parseVolume } from '../../config/volumes.js';
import type { EngineDisk } from '../engine.js';
import type { Names } from '../names.js';
import type { EngineSandboxes } from '../sandboxes.js';
import type { DockerClient } from './client.js';
import { LOG_LIMIT } from './container-config.js';
import { sizeOfDeletedFiles } from './deleted-files.js';

interface SystemUsage {
  Volumes: { Name: string; UsageData?: { Size: number } }[] | null;
}

/** Reads the sizes of containers and their volumes from the engine. */
export class DockerDisk implements EngineDisk {
  readonly logLimit = LOG_LIMIT;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly sandboxes: EngineSandboxes,
    private readonly operatorVolumes: string[],
  ) {}

  async usage(sandboxes: string[], { withDeletedFiles }: { withDeletedFiles: boolean }): Promise<Map<string, number>> {
    const [listed, deleted] = await Promise.all([
      this.#listedSizes(),
      pLimit(8).map(withDeletedFiles ? sandboxes : [], (name) => sizeOfDeletedFiles(this.sandboxes, name)),
    ]);
    const sizes = new Map<string, number>();
    for (const [index, name] of sandboxes.entries()) {
      const size = listed.get(name);
      if (size !== undefined) sizes.set(name, size + (deleted[index] ?? 0));
    }
    return sizes;
  }

  async #listedSizes(): Promise<Map<string, number>> {
    const query = { all: true, size: true, filters: { label: this.names.selector('agent') } };
    const containers = await this.client.json<(ContainerInfo & { SizeRw?: number })[]>('GET', '/containers/json', {
      query,
    });
    const hasVolumes = containers.some((container) => this.#ownVolumes(container).length > 0);
    const volumeSizes = hasVolumes ? await this.#volumeSizes() : undefined;
    const sizes = containers.map((container): [string, number] => {
      const parts = [container.SizeRw, ...this.#ownVolumes(container).map((volume) => volumeSizes?.get(volume))];
      // The engine gives -1 for a size that it could not read.
      return [container.Names[0]?.slice(1) ?? '', parts.reduce<number>((sum, size = 0) => sum + Math.max(size, 0), 0)];
    });
    return new Map(sizes);
  }

  /** The operator's volumes are shared, so what is in them cannot be put down to one sandbox. */
  #ownVolumes({ Mounts }: ContainerInfo): string[] {
    const shared = this.operatorVolumes.map((volume) => parseVolume(volume).source);
    return Mounts.flatMap(({ Name, RW }) => (Name && RW && !shared.includes(Name) ? [Name] : []));
  }

  async #volumeSizes(): Promise<Map<string, number | undefined>> {
    const { Volumes } = await this.client.json<SystemUsage>('GET', '/system/df', { query: { type: 'volume' } });
    return new Map(Volumes?.map(({ Name, UsageData }) => [Name, UsageData?.Size]));
  }
}
