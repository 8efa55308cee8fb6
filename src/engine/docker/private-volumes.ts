import { posix } from 'node:path';
import type { ImageInspectInfo } from 'dockerode';
import type { Names } from '../names.js';

export interface Mount {
  Type: 'volume';
  Source?: string;
  Target: string;
  ReadOnly?: boolean;
  VolumeOptions?: { NoCopy: boolean; Labels?: Record<string, string> };
}

interface PrivatePaths {
  /** The paths that get an empty volume. */
  empty?: string[];
  /** The image's own volumes, which get the image's files and owner. */
  declared?: string[];
  /** The paths of the container's other mounts, which take the place of the image's volumes. */
  taken?: string[];
}

/** A path as the engine compares it with a mount's target. */
const clean = (path: string): string => posix.resolve('/', path);

/** The paths of an image's VOLUME lines. A mount cannot take the place of a relative one, so those are left out. */
export function declaredVolumes({ Config }: ImageInspectInfo): string[] {
  const declared = Object.keys((Config as Partial<typeof Config> | null)?.Volumes ?? {});
  return [...new Set(declared.filter((path) => posix.isAbsolute(path)).map(clean))];
}

/**
 * Mounts for the volumes that belong to one container. Each is named after it, because nothing else says whose a volume
 * is after a restart of the engine: that can cut a removal short, and can leave a new volume without its labels.
 */
export function privateMounts(names: Names, container: string, paths: PrivatePaths): Mount[] {
  const { empty = [], declared = [], taken = [] } = paths;
  const mounted = new Set([...empty, ...taken].map(clean));
  return [...empty, ...declared.filter((path) => !mounted.has(path))].map((path, index) => ({
    Type: 'volume',
    Source: `${container}-private-${index}`,
    Target: path,
    VolumeOptions: { NoCopy: empty.includes(path), Labels: names.labels('private') },
  }));
}

/** The name of the container that a private volume was made for, or undefined for any other volume. */
export function containerOf(volume: string): string | undefined {
  return /^(.+)-private-\d+$/.exec(volume)?.[1];
}
