import { buffer } from 'node:stream/consumers';
import tar from 'tar-stream';
import type { Shape } from '../sandboxes.js';
import type { DockerClient } from './client.js';

export type Entry = Parameters<tar.Pack['entry']>[0] & { content?: string };

export function archiveOf(entries: Entry[]): Promise<Buffer> {
  const pack = tar.pack();
  for (const { content = '', ...header } of entries) pack.entry(header, content);
  pack.finalize();
  return buffer(pack as AsyncIterable<Buffer>);
}

/** Adds a shape's files to a container. The archive names no folder, so those that the image has stay as they are. */
export async function addFiles(client: DockerClient, container: string, files: Shape['files'] = []): Promise<void> {
  const entries = files.map(({ path, content, executable }) => ({
    name: path.slice(1),
    mode: executable ? 0o755 : 0o644,
    content,
  }));
  if (entries.length > 0) await client.putArchive(container, '/', await archiveOf(entries));
}
