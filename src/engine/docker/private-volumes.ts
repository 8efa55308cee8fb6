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

/** A path as the engine compares it with a mount's target. */
const clean = (path: string): string => posix.resolve('/', path);

/** A volume with no name is removed with its container. If that removal is cut short, the sweep finds it by its labels. */
export function privateMount(names: Names, target: string, { empty }: { empty: boolean }): Mount {
  return { Type: 'volume', Target: target, VolumeOptions: { NoCopy: empty, Labels: names.labels('private') } };
}

/** The paths of an image's VOLUME lines. A mount cannot take the place of a relative one, so those are left out. */
export function declaredVolumes({ Config }: ImageInspectInfo): string[] {
  const declared = Object.keys((Config as Partial<typeof Config> | null)?.Volumes ?? {});
  return [...new Set(declared.filter((path) => posix.isAbsolute(path)).map(clean))];
}

/**
 * Mounts for those of an image's volumes that nothing else is mounted at. The engine would make the same volumes by
 * itself, with the image's files and owner, but with no labels.
 */
export function imageVolumeMounts(names: Names, declared: string[] = [], taken: string[] = []): Mount[] {
  const mounted = new Set(taken.map(clean));
  return declared.filter((path) => !mounted.has(path)).map((path) => privateMount(names, path, { empty: false }));
}
