import { buffer } from 'node:stream/consumers';
import tar from 'tar-stream';
import type { Shape } from '../engine.js';
import type { DockerClient } from './client.js';

/** Adds a shape's files to a container. The archive names no folder, so those that the image has stay as they are. */
export async function addFiles(client: DockerClient, container: string, files: Shape['files'] = []): Promise<void> {
  if (files.length === 0) return;
  const pack = tar.pack();
  for (const { path, content, executable } of files)
    pack.entry({ name: path.slice(1), mode: executable ? 0o755 : 0o644 }, content);
  pack.finalize();
  const archive = await buffer(pack as AsyncIterable<Buffer>);
  await client.call('PUT', `/containers/${container}/archive`, { query: { path: '/' }, archive });
}
