import { constants } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import tar from 'tar-stream';
import { readable } from '../paths.js';
import type { Chunks } from './chunks.js';
import type { Checkpoint, CheckpointStore } from './store.js';
import { type Entry, groupBy, parentOf, type Tree } from './tree.js';

/** Yields each folder and then all that is under it. Tar needs this order to set a read-only folder's mode last. */
async function* depthFirst(tree: Tree): AsyncGenerator<string> {
  const children = await groupBy(tree.keys(), parentOf);
  const stack = ['.'];
  for (let path = stack.pop(); path !== undefined; path = stack.pop()) {
    if (path !== '.') yield path;
    for (const child of children.get(path)?.sort().reverse() ?? []) stack.push(child);
  }
}

function headerOf(entry: Exclude<Entry, { kind: 'omitted' }>): Partial<tar.Header> {
  if (entry.kind === 'link') return { type: 'symlink', mode: 0o777, linkname: readable(entry.target) };
  // Without the type's bits, tar-stream would replace a mode of 0 with its default.
  if (entry.kind === 'file') return { type: 'file', mode: entry.mode | constants.S_IFREG, size: entry.size };
  return { type: 'directory', mode: entry.mode | constants.S_IFDIR };
}

async function fill(pack: tar.Pack, tree: Tree, chunks: Chunks, mtime: Date): Promise<void> {
  // Each name is decoded by itself, so that a folder is spelt the same way in every path under it.
  const nameOf = (path: string): string => path.split('/').slice(1).map(readable).join('/');
  async function* contentOf(ids: number[]): AsyncGenerator<Buffer> {
    for (const id of ids) yield await setImmediate(chunks.get(id));
  }
  for await (const path of depthFirst(tree)) {
    const entry = tree.get(path);
    if (!entry || entry.kind === 'omitted') continue;
    const header = { ...headerOf(entry), name: nameOf(path), mtime };
    await new Promise<void>((resolve, reject) => {
      const sink = pack.entry(header, (error) => (error ? reject(error) : resolve()));
      sink.on('error', reject);
      if (entry.kind === 'file')
        pipeline(contentOf(entry.chunks), sink as unknown as NodeJS.WritableStream).catch(reject);
    });
    await setImmediate();
  }
  pack.finalize();
}

/** Streams a checkpoint as a tar archive, which is made only as fast as it is read. */
export function archiveOf(store: CheckpointStore, checkpoint: Checkpoint): Readable {
  async function* pieces(): AsyncGenerator<Buffer> {
    const release = store.pin(checkpoint);
    const pack = tar.pack();
    try {
      const tree = await store.tree(checkpoint);
      const filling = fill(pack, tree, store.chunks(checkpoint.key), new Date(checkpoint.at));
      filling.catch((error: unknown) => pack.destroy(error as Error));
      yield* pack as AsyncIterable<Buffer>;
    } finally {
      release();
    }
  }
  return Readable.from(pieces(), { objectMode: false });
}
