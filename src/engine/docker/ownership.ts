import { posix } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { LRUCache } from 'lru-cache';
import tar from 'tar-stream';
import { tolerate } from '../http-error.js';
import { type Image, isRoot } from '../images.js';
import type { DockerClient } from './client.js';
import { archiveOf } from './files.js';

const MAX_LINKS = 8;

interface Owner {
  uid: number;
  gid: number;
}

/**
 * Gives folders to an image's user, since the engine makes them as root. The ids come from the image's own files:
 * Docker 20.10's `copyUIDGID` would look the name up on the host.
 */
export class Ownership {
  readonly #owners = new LRUCache<string, Owner>({ max: 256 });

  constructor(private readonly client: DockerClient) {}

  async grant(
    container: string,
    image: Image,
    { plain, volumes }: { plain: string[]; volumes: string[] },
    podman: boolean,
  ): Promise<void> {
    const folders = [...plain, ...volumes];
    if (folders.length === 0 || isRoot(image.user)) return;
    const owner = this.#owners.get(image.id) ?? (await this.#owner(container, image.user));
    this.#owners.set(image.id, owner);

    const fromRoot = folders.map((folder) => `${folder.slice(1)}/`);
    await this.#put(container, '/', fromRoot, owner);
    // Docker sees volumes from the container's root. Podman sees one only in a path that leads into it.
    if (podman) for (const volume of volumes) await this.#put(container, volume, ['./'], owner);
  }

  async #put(container: string, path: string, folders: string[], owner: Owner): Promise<void> {
    const entries = folders.map((name) => ({ name, type: 'directory' as const, mode: 0o755, ...owner }));
    await this.client.putArchive(container, path, await archiveOf(entries));
  }

  async #owner(container: string, user: string): Promise<Owner> {
    const [name = '', group] = user.split(':');
    const isId = (word: string): boolean => /^\d+$/.test(word);
    const account = await this.#entry(container, '/etc/passwd', name);
    const uid = Number(isId(name) ? name : (account?.[2] ?? 0));
    if (group === undefined) return { uid, gid: Number(account?.[3] ?? 0) };
    const gid = isId(group) ? group : (await this.#entry(container, '/etc/group', group))?.[2];
    return { uid, gid: Number(gid ?? 0) };
  }

  /** Reads a container's text file, or '' if there is none. It follows links, which Nix's images have here. */
  async #read(container: string, path: string, links = 0): Promise<string> {
    const archive = await this.client
      .stream('GET', `/containers/${container}/archive`, { query: { path } })
      .catch(tolerate(404));
    if (!archive) return '';
    let content = '';
    let target = '';
    const extract = tar.extract();
    const read = async (): Promise<void> => {
      for await (const file of extract) {
        if (file.header.type === 'symlink') target = file.header.linkname;
        content += await text(file as AsyncIterable<Buffer>);
      }
    };
    const piped = pipeline(archive, extract as unknown as NodeJS.WritableStream);
    await Promise.all([piped, read()]).catch((error: unknown) => Promise.reject(this.client.lost(error)));
    if (!target || links === MAX_LINKS) return content;
    return this.#read(container, posix.resolve(posix.dirname(path), target), links + 1);
  }

  async #entry(container: string, path: string, nameOrId: string): Promise<string[] | undefined> {
    const content = await this.#read(container, path);
    const entries = content.split('\n').map((line) => line.split(':'));
    return entries.find(([name, , id]) => name === nameOrId || id === nameOrId);
  }
}
