import { setImmediate as nextTurn } from 'node:timers/promises';
import { batchesOf } from './batches.js';
import { CHUNK, type Chunks } from './chunks.js';
import { call, type Session } from './session.js';
import { CheckpointFailed, eachOf, type Entry, type Tree } from './tree.js';

type File = Entry & { kind: 'file' };

/** What of a listed tree has still to be read. */
export interface Unread {
  files: string[];
  links: string[];
  bytes: number;
}

/** Fills a listed tree in from an earlier one, wherever the metadata shows that nothing was written. */
export async function carryOver(tree: Tree, earlier: Tree): Promise<Unread> {
  const unread: Unread = { files: [], links: [], bytes: 0 };
  await eachOf(tree, ([path, entry]) => {
    const old = earlier.get(path);
    if (entry.kind === 'link') {
      if (old?.kind === 'link' && entry.stamp && old.stamp === entry.stamp) entry.target = old.target;
      else unread.links.push(path);
    } else if (entry.kind === 'file' && entry.size > 0) {
      if (old?.kind === 'file' && entry.stamp && old.stamp === entry.stamp && old.size === entry.size)
        entry.chunks = old.chunks;
      else {
        unread.files.push(path);
        unread.bytes += entry.size;
      }
    }
  });
  return unread;
}

/** Reads the rest into the tree and the store. `checkRoom` is called as the store grows, and may throw. */
export async function readInto(
  tree: Tree,
  unread: Unread,
  from: { session: Session; chunks: Chunks; checkRoom: () => Promise<void> },
): Promise<void> {
  const { session, chunks, checkRoom } = from;
  for (const batch of batchesOf(unread.links)) {
    const targets = await session.parts(call('targets', ...batch));
    batch.forEach((path, index) => {
      const [entry, target] = [tree.get(path), targets[index]];
      if (entry?.kind === 'link' && target) entry.target = target;
      else tree.set(path, { kind: 'omitted', why: 'unreadable' });
    });
  }

  let waiting: { file: File; content: Buffer }[] = [];
  let waitingBytes = 0;
  const store = async (): Promise<void> => {
    const ids = chunks.put(waiting.map(({ content }) => content));
    ids.forEach((id, index) => waiting[index]?.file.chunks.push(id));
    [waiting, waitingBytes] = [[], 0];
    await nextTurn();
    await checkRoom();
  };

  for (const batch of batchesOf(unread.files)) {
    let [index, read] = [0, 0];
    let chunk: Buffer | undefined;
    for await (const { bytes, endsPart } of session.ask(call('contents', ...batch))) {
      const path = batch[index] ?? '';
      const file = tree.get(path);
      if (file?.kind !== 'file') throw new CheckpointFailed('The sandbox answered with more than it was asked for.');
      // A file that has grown since it was listed is kept at the length that it had then.
      for (let rest = bytes.subarray(0, file.size - read); rest.length > 0;) {
        chunk ??= Buffer.allocUnsafe(Math.min(file.size - read, CHUNK));
        const copied = rest.copy(chunk, read % CHUNK);
        rest = rest.subarray(copied);
        read += copied;
        if (read % CHUNK > 0 && read < file.size) continue;
        waiting.push({ file, content: chunk });
        waitingBytes += chunk.length;
        chunk = undefined;
        if (waitingBytes >= 4 * CHUNK) await store();
      }
      if (!endsPart) continue;
      if (read < file.size) tree.set(path, { kind: 'omitted', why: 'unreadable' });
      [index, read, chunk] = [index + 1, 0, undefined];
    }
    if (index < batch.length) throw new CheckpointFailed('The sandbox did not send every file.');
    await store();
  }
}
