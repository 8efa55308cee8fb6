import { PassThrough, type Readable } from 'node:stream';
import type { ContainerInspectInfo, ImageInspectInfo } from 'dockerode';
import type { Cached } from '../cached.js';
import { LaunchError } from '../errors.js';
import { type DockerClient, DockerError } from './client.js';
import type { Daemon } from './daemon.js';
import { correctedLinks, withCorrectedLinks } from './escaping-links.js';
import { archiveOf } from './files.js';
import type { Mount } from './private-volumes.js';
import { type ScratchContainers, UNPACK_DEADLINE_MS } from './scratch.js';

/** Below this size, streaming the files is over before the engine's own copy could be set up. */
const WORTH_COPYING = 48 * 2 ** 20;
const ROOT_LINK = 'sys/oz-runtime-root';

/** Puts an image's whole filesystem in a container's empty volume, without running a container. */
export class Unpacker {
  constructor(
    private readonly client: DockerClient,
    private readonly daemon: Cached<Daemon>,
    private readonly scratch: ScratchContainers,
  ) {}

  async unpack(imageId: string, container: string, path: string): Promise<void> {
    try {
      const { Size } = await this.client.json<ImageInspectInfo>('GET', `/images/${imageId}/json`);
      // Podman fills a volume only when its container starts, so it always gets a stream.
      const { podman } = await this.daemon.get();
      if (!podman && Size >= WORTH_COPYING) {
        const copied = await this.#copy(imageId, container, path).then(
          () => true,
          (error: unknown) => (error instanceof DockerError ? false : Promise.reject(error as Error)),
        );
        // An archive cannot remove the link, but a file can replace its folder, and an empty folder that file.
        const emptySys = await archiveOf([{ name: 'sys' }, { name: 'sys/', type: 'directory' }]);
        await this.client.putArchive(container, path, emptySys);
        if (copied) return;
      }
      await this.#stream(imageId, container, path);
    } catch (error) {
      if (!(error instanceof DockerError)) throw error;
      const message = `Cannot unpack a sidecar: ${error.message}`;
      throw new LaunchError('sidecar_prep', message, "Check the engine's free space.");
    }
  }

  /**
   * Docker fills an empty volume with what the image has at the mount's path, several times faster than a stream.
   * That path may not be the root, but it may be a link to the root, which a throwaway image adds.
   */
  async #copy(imageId: string, container: string, path: string): Promise<void> {
    const { client, scratch } = this;
    const { Mounts } = await client.json<ContainerInspectInfo>('GET', `/containers/${container}/json`);
    const volume = Mounts.find(({ Destination }) => Destination === path)?.Name;

    await scratch.use(imageId, [], async (source) => {
      const additions = await archiveOf([
        // Early builds of 20.10 drop the rest of a folder at a pipe, in silence. This pipe sorts before the link.
        { name: 'sys/oz-runtime-pipe', type: 'fifo' },
        { name: ROOT_LINK, type: 'symlink', linkname: '..' },
      ]);
      await client.putArchive(source, '/', additions);
      const mount: Mount = { Type: 'volume', Source: volume, Target: `/${ROOT_LINK}` };
      await scratch.useImageOf(source, (linked) => scratch.use(linked, [mount], () => Promise.resolve()));
    });
    // If the engine dropped files at a pipe, it dropped the link too, and this call fails.
    await client.call('HEAD', `/containers/${container}/archive`, { query: { path: `${path}/${ROOT_LINK}` } });
  }

  /** A link that points above an image's root would lead out of a sidecar's mount, so each such link is corrected. */
  #stream(imageId: string, container: string, path: string): Promise<void> {
    const { client } = this;
    const put = (archive: Readable): Promise<void> => client.putArchive(container, path, archive, UNPACK_DEADLINE_MS);
    const sendThenCorrect = async (exported: Readable): Promise<void> => {
      const copy = exported.pipe(new PassThrough());
      // The request sees the error itself, and this keeps one that comes after it from ending the process.
      copy.on('error', () => undefined);
      exported.on('error', (error) => copy.destroy(error));
      const [, links] = await Promise.all([
        put(copy),
        correctedLinks(exported).catch((error: unknown) => Promise.reject(client.lost(error))),
      ]);
      if (links.length > 0) await client.putArchive(container, path, await archiveOf(links));
    };
    return this.scratch.use(imageId, [], async (source) => {
      const send = async (how: (exported: Readable) => Promise<void>): Promise<void> => {
        const exported = await client.stream('GET', `/containers/${source}/export`);
        await how(exported).finally(() => exported.destroy());
      };
      // A rewritten archive loses extended attributes, so it is only for an engine that refuses the original.
      await send(sendThenCorrect).catch((error: unknown) => {
        if (!(error instanceof DockerError && error.message.includes('invalid symlink'))) throw error;
        return send((exported) => put(withCorrectedLinks(exported)));
      });
    });
  }
}
