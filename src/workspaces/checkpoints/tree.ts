import { setImmediate } from 'node:timers/promises';
import { readable } from '../paths.js';

export const OMISSIONS = ['excluded', 'too_large', 'unreadable', 'special', 'mount'] as const;
export type Omission = (typeof OMISSIONS)[number];

/** A `stamp` is the inode and change time. It is empty if the entry is so new that a write might not change it. */
export type Entry =
  | { kind: 'folder'; mode: number }
  | { kind: 'file'; mode: number; size: number; stamp: string; chunks: number[] }
  | { kind: 'link'; stamp: string; target: string }
  /** The checkpoint covers neither this path nor anything under it. */
  | { kind: 'omitted'; why: Omission };

/** A workspace, by paths such as `.` and `./src/a.c`. Paths and targets are bytes, held as Latin-1 text. */
export type Tree = Map<string, Entry>;

/** Its message tells the user why a checkpoint was not taken or restored. */
export class CheckpointFailed extends Error {}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

/** Yields a path's folders, from the nearest up to the workspace itself. */
export function* ancestorsOf(path: string): Generator<string> {
  for (let parent = parentOf(path); parent; parent = parentOf(parent)) yield parent;
}

export function shownPath(path: string): string {
  return readable(path.slice(2) || '.');
}

/** A chunk is stored once, so equal content has equal ids. */
export function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  if (a?.kind === 'file' && b?.kind === 'file') return a.mode === b.mode && a.chunks.join() === b.chunks.join();
  if (a?.kind === 'folder' && b?.kind === 'folder') return a.mode === b.mode;
  if (a?.kind === 'link' && b?.kind === 'link') return a.target === b.target;
  return a?.kind === 'omitted' && b?.kind === 'omitted';
}

/** Visits each item, and yields to the event loop every few milliseconds, since a tree can have millions. */
export async function eachOf<T>(items: Iterable<T>, visit: (item: T) => unknown): Promise<void> {
  let done = 0;
  for (const item of items) {
    visit(item);
    if (++done % 4096 === 0) await setImmediate();
  }
}

export async function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Promise<Map<Key, T[]>> {
  const groups = new Map<Key, T[]>();
  await eachOf(items, (item) => {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(item);
  });
  return groups;
}
