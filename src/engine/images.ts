import type { Reference } from '../image-names/reference.js';

export interface Image {
  id: string;
  entrypoint: string[];
  /** Each entry is `NAME=value`. */
  env: string[];
  user: string;
  /** The paths of its VOLUME lines, on an engine that makes volumes for them. */
  volumes?: string[];
}

/** True if an image's `user`, which is `USER[:GROUP]` or empty, means root. */
export const isRoot = (user: string): boolean => /^(|root|0)(:|$)/.test(user);

export interface PullProgress {
  done: number;
  total: number;
}

/** The images that an engine has. An engine that runs no containers only has `find`. */
export interface EngineImages {
  /** Looks up a reference or an id. */
  find(image: string): Promise<Image | undefined>;
  /** Gives the cached image if its registry is known to have the same one now. Otherwise only a pull can tell. */
  confirm?(reference: Reference): Promise<Image | undefined>;
  /** Finds out whether `confirm` can serve a tag that has just been pulled. It never rejects, and no launch waits for it. */
  prepareConfirm?(reference: Reference): Promise<void>;
  pull?(reference: Reference, onProgress: (progress: PullProgress) => void, signal: AbortSignal): Promise<void>;
  /** Gets an image ready to be a read-only sidecar. Otherwise the first sandbox that mounts it would wait for that. */
  prepareSidecar?(image: Image): Promise<void>;
  /** Drops what was prepared from an image, and the image too if it was pulled. Resolves to false while it is in use. */
  forget?(id: string, pulledAs: string | undefined): Promise<boolean>;
}

/** The images that this runtime has made of its own sandboxes. */
export interface EngineBuiltImages {
  /** False if an image of a sandbox of `base` would lack some of what the sandbox has written. */
  canBuildFrom(base: Image): Promise<boolean>;
  /** Makes an image of a sandbox's files, and resolves to its id. */
  commit(sandbox: string): Promise<string>;
  /** Removes all the others, except any that a sandbox still uses. */
  keepOnly(ids: string[]): Promise<void>;
}
