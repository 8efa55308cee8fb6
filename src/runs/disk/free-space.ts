import { statfsSync } from 'node:fs';

/** The bytes that are free on a folder's disk. */
export function freeSpace(folder: string): number {
  try {
    const { bavail, bsize } = statfsSync(folder);
    return bavail * bsize;
  } catch {
    // The engine's folder may be one that this user cannot look at.
    return Infinity;
  }
}
