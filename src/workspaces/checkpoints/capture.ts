import { setImmediate } from 'node:timers/promises';
import { batchesOf } from '../batches.js';
import { call, type ShellSession } from '../shell-session.js';
import { CHUNK_BYTES, type Chunks } from './chunks.js';
import { CheckpointFailed, eachOf, type Entry, type Tree } from './tree.js';

type File = Entry & { kind: 'file' };

/** Copies content and targets from an earlier tree wherever the stamp is unchanged. Returns the paths still to read. */
export async function reuseUnchanged(tree: Tree, earlier: Tree): Promise<{ files: string[]; links: string[] }> {
  const files: string[] = [];
  const links: string[] = [];
  await eachOf(tree, ([path, entry]) => {
    const old = earlier.get(path);
    if (entry.kind === 'link') {
      if (old?.kind === 'link' && entry.stamp && old.stamp === entry.stamp) entry.target = old.target;
      else links.push(path);
    } else if (entry.kind === 'file' && entry.size > 0) {
      if (old?.kind === 'file' && entry.stamp && old.stamp === entry.stamp && old.size === entry.size)
        entry.chunks = old.chunks;
      else files.push(path);
    }
  });
  return { files, links };
}

export async function readLinks(tree: Tree, paths: string[], session: ShellSession): Promise<void> {
  for await (const batch of batchesOf(paths)) {
    const targets = await session.parts(call('targets', ...batch));
    batch.forEach((path, index) => {
      const [entry, target] = [tree.get(path), targets[index]];
      if (entry?.kind === 'link' && target) entry.target = target;
      else tree.set(path, { kind: 'omitted', why: 'unreadable' });
    });
  }
}

/** Reads files into the store, and their chunks' ids into the tree. `checkSpace` may throw as the store grows. */
export async function readFiles(
  tree: Tree,
  paths: string[],
  { session, chunks, checkSpace }: { session: ShellSession; chunks: Chunks; checkSpace: () => Promise<void> },
): Promise<void> {
  let pending: { file: File; content: Buffer }[] = [];
  let pendingBytes = 0;
  const flush = async (): Promise<void> => {
    const ids = chunks.put(pending.map(({ content }) => content));
    ids.forEach((id, index) => pending[index]?.file.chunks.push(id));
    pending = [];
    pendingBytes = 0;
    await setImmediate();
    await checkSpace();
  };

  for await (const batch of batchesOf(paths)) {
    let index = 0;
    let read = 0;
    let chunk: Buffer | undefined;
    for await (const { bytes, endsPart } of session.ask(call('contents', ...batch))) {
      const path = batch[index] ?? '';
      const file = tree.get(path);
      if (file?.kind !== 'file') throw new CheckpointFailed('The sandbox answered with more than it was asked for.');
      // A file that has grown since it was listed is kept at the length that it had then.
      for (let rest = bytes.subarray(0, file.size - read); rest.length > 0;) {
        chunk ??= Buffer.allocUnsafe(Math.min(file.size - read, CHUNK_BYTES));
        const copied = rest.copy(chunk, read % CHUNK_BYTES);
        rest = rest.subarray(copied);
        read += copied;
        if (read % CHUNK_BYTES > 0 && read < file.size) continue;
        pending.push({ file, content: chunk });
        pendingBytes += chunk.length;
        chunk = undefined;
        if (pendingBytes >= 4 * CHUNK_BYTES) await flush();
      }
      if (!endsPart) continue;
      if (read < file.size) tree.set(path, { kind: 'omitted', why: 'unreadable' });
      index++;
      read = 0;
      chunk = undefined;
    }
    if (index < batch.length) throw new CheckpointFailed('The sandbox did not send every file.');
    await flush();
  }
}
