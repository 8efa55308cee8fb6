import { constants } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import tar from 'tar-stream';
import type { Chunks } from './chunks.js';
import type { Checkpoint, CheckpointStore } from './store.js';
import { eachOf, parentOf, readable, type Tree } from './tree.js';

/** Each folder and then all that is under it, as tar needs for a read-only folder to get its mode last. */
async function* depthFirst(tree: Tree): AsyncGenerator<string> {
  const children = new Map<string, string[]>();
  await eachOf(tree.keys(), (path) => {
    const siblings = children.get(parentOf(path)) ?? [];
    children.set(parentOf(path), siblings);
    siblings.push(path);
  });
  const ahead = ['.'];
  for (let path = ahead.pop(); path !== undefined; path = ahead.pop()) {
    if (path !== '.') yield path;
    for (const child of children.get(path)?.sort().reverse() ?? []) ahead.push(child);
  }
}

async function fill(pack: tar.Pack, tree: Tree, chunks: Chunks, mtime: Date): Promise<void> {
  // A folder's name is written the same way in every path under it.
  const nameOf = (path: string): string => path.split('/').slice(1).map(readable).join('/');
  async function* contentOf(ids: number[]): AsyncGenerator<Buffer> {
    for (const id of ids) yield await nextTurn(chunks.get(id));
  }
  for await (const path of depthFirst(tree)) {
    const entry = tree.get(path);
    if (!entry || entry.kind === 'omitted') continue;
    // The type's bits keep a mode of 0 from being taken for none.
    const header: Partial<tar.Header> =
      entry.kind === 'link'
        ? { type: 'symlink', mode: 0o777, linkname: readable(entry.target) }
        : entry.kind === 'file'
          ? { type: 'file', mode: entry.mode | constants.S_IFREG, size: entry.size }
          : { type: 'directory', mode: entry.mode | constants.S_IFDIR };
    await new Promise<void>((resolve, reject) => {
      const sink = pack.entry({ ...header, name: nameOf(path), mtime }, (error) => (error ? reject(error) : resolve()));
      sink.on('error', reject);
      if (entry.kind === 'file')
        pipeline(contentOf(entry.chunks), sink as unknown as NodeJS.WritableStream).catch(reject);
    });
    await nextTurn();
  }
  pack.finalize();
}

/** All that a checkpoint covers, as a tar that is made as fast as it is read. */
export function archiveOf(store: CheckpointStore, checkpoint: Checkpoint): Readable {
  async function* pieces(): AsyncGenerator<Buffer> {
    const release = store.use(checkpoint);
    const pack = tar.pack();
    try {
      const tree = await store.tree(checkpoint);
      fill(pack, tree, store.chunks(checkpoint.key), new Date(checkpoint.at)).catch((error: unknown) =>
        pack.destroy(error as Error),
      );
      yield* pack as AsyncIterable<Buffer>;
    } finally {
      release();
    }
  }
  return Readable.from(pieces(), { objectMode: false });
}
