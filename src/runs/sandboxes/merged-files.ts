import { LRUCache } from 'lru-cache';
import type { Settings } from '../../config/settings.js';
import { parseVolume } from '../../config/volumes.js';
import { LaunchError } from '../../engine/errors.js';
import type { Image } from '../../engine/images.js';
import type { Shape } from '../../engine/sandboxes.js';
import type { Core } from '../core.js';
import { runCommand } from './command.js';
import type { Sandboxes } from './sandboxes.js';
import type { AddedFile } from './shape-request.js';

const MEMORY = 128 * 2 ** 20;
const READ_MS = 60_000;
const LARGEST_FILE = 2 ** 19;
const NO_SHELL = [126, 127];
const PRINT_IF_THERE = ['/bin/sh', '-c', `[ ! -e "$0" ] || head -c ${LARGEST_FILE + 1} "$0"`];

interface Dependencies extends Pick<Core, 'engine' | 'log'> {
  sandboxes: Sandboxes;
  settings: Pick<Settings, 'volumes'>;
}

/** Combines the files that are added to a sandbox with those that its image already has at the same paths. */
export class MergedFiles {
  /** By image id and path: the file's text, which is empty if there is none and undefined if it cannot be read. */
  readonly #known = new LRUCache<string, Promise<string | undefined>>({ max: 256 });

  constructor(private readonly deps: Dependencies) {}

  /** A file that cannot be merged is left out, so that the image's own stays. */
  async mergeWith(image: Image, files: AddedFile[]): Promise<Shape['files']> {
    const merged = files.map(async ({ merge, ...file }) => {
      if (!merge) return [file];
      const own = this.#isMounted(file.path) ? undefined : await this.#textOf(image, file.path);
      const content = own === undefined ? undefined : merge(own);
      if (content !== undefined) return [{ ...file, content }];
      const message = 'a file that is mounted, unreadable or not valid is left as it is, with nothing merged into it';
      this.deps.log.warn({ image: image.id, path: file.path }, message);
      return [];
    });
    return (await Promise.all(merged)).flat();
  }

  /** Writing to a mounted path would change the operator's own file on the host. */
  #isMounted(path: string): boolean {
    const targets = this.deps.settings.volumes.map((volume) => parseVolume(volume).target.replace(/\/$/, ''));
    return targets.some((target) => `${path}/`.startsWith(`${target}/`));
  }

  #textOf(image: Image, path: string): Promise<string | undefined> {
    const key = `${image.id} ${path}`;
    const known = this.#known.get(key);
    if (known) return known;
    const reading = this.#read(image, path);
    this.#known.set(key, reading);
    reading.catch(() => this.#known.delete(key));
    return reading;
  }

  /** Not every engine can read an image's files, but each can run a sandbox of it. A reporter's shape is the simplest. */
  async #read(image: Image, path: string): Promise<string | undefined> {
    const { engine, sandboxes } = this.deps;
    const sandbox = await sandboxes.make({ role: 'reporter', image, sidecars: [], memory: MEMORY });
    const chunks: Buffer[] = [];
    const invocation = {
      argv: [...PRINT_IF_THERE, path],
      timeout: READ_MS,
      onOutput: (bytes: Buffer) => chunks.push(bytes),
    };
    const failure = (cause: string): LaunchError =>
      new LaunchError('container_start', `Cannot read ${path} in the image. ${cause}`, "See the engine's own log.");
    try {
      const status = await runCommand(engine, sandbox, invocation).catch(async (error: unknown) => {
        const ended = await engine.sandboxes.status(sandbox);
        // An image with no shell stops at once. Its launch fails in the same way, and says why.
        if (ended.state === 'stopped' && NO_SHELL.includes(ended.exitCode)) return ended.exitCode;
        throw failure((error as Error).message);
      });
      if (status === 'timeout') throw failure('It took too long.');
      const bytes = Buffer.concat(chunks);
      return status === 0 && bytes.length <= LARGEST_FILE ? new TextDecoder().decode(bytes) : undefined;
    } finally {
      void sandboxes.discard(sandbox);
    }
  }
}
