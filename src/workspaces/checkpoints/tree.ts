import { isUtf8 } from 'node:buffer';
import { setImmediate as nextTurn } from 'node:timers/promises';

export const OMISSIONS = ['excluded', 'too_large', 'unreadable', 'special', 'mount'] as const;
export type Omission = (typeof OMISSIONS)[number];

/** `stamp` changes whenever the content may have. It is empty if that cannot be relied on. */
export type Entry =
  | { kind: 'folder'; mode: number }
  | { kind: 'file'; mode: number; size: number; stamp: string; chunks: number[] }
  | { kind: 'link'; stamp: string; target: string }
  /** Neither it nor anything under it is covered. */
  | { kind: 'omitted'; why: Omission };

/** A workspace, by paths such as `.` and `./src/a.c`. Paths and targets are bytes, held as Latin-1 text. */
export type Tree = Map<string, Entry>;

/** The message is for people, and says why there is no checkpoint or no restore. */
export class CheckpointFailed extends Error {}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

/** From the nearest to the workspace itself. */
export function* ancestorsOf(path: string): Generator<string> {
  for (let parent = parentOf(path); parent; parent = parentOf(parent)) yield parent;
}

/** Bytes as text. If they are not UTF-8, those outside ASCII are written as %XX. */
export function readable(raw: string): string {
  const bytes = Buffer.from(raw, 'latin1');
  if (isUtf8(bytes)) return bytes.toString();
  return raw.replace(/[%\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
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

/** A loop that lets other work in every few milliseconds. */
export async function eachOf<T>(items: Iterable<T>, visit: (item: T) => unknown): Promise<void> {
  let done = 0;
  for (const item of items) {
    visit(item);
    if (++done % 4096 === 0) await nextTurn();
  }
}
