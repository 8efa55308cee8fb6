import { eachOf, isSame, type Omission, shownPath, type Tree } from './tree.js';

export const TRIGGERS = ['risk', 'request', 'restore', 'last'] as const;
export const CHANGES = ['added', 'modified', 'deleted'] as const;
/** A summary counts every path, but lists only this many changes and this many omissions. */
export const MAX_LISTED_PATHS = 200;

/** Why a checkpoint was taken, and by whom. */
export interface CheckpointCause {
  trigger: (typeof TRIGGERS)[number];
  reason: string | null;
  by: string | null;
}

type Change = (typeof CHANGES)[number];

interface Comparison extends Record<Change, number> {
  /** Files and links. */
  files: number;
  bytes: number;
  omitted: number;
  changes: { path: string; change: Change }[];
  omissions: { path: string; why: Omission }[];
}

export type Summary = CheckpointCause & Comparison & { stored_bytes: number; duration_ms: number };

export async function compare(tree: Tree, earlier: Tree, mask: (text: string) => string): Promise<Comparison> {
  const counts = { files: 0, bytes: 0, added: 0, modified: 0, deleted: 0, omitted: 0 };
  const found: Comparison = { ...counts, changes: [], omissions: [] };
  const note = (path: string, change: Change): void => {
    found[change]++;
    if (found.changes.length < MAX_LISTED_PATHS) found.changes.push({ path: mask(shownPath(path)), change });
  };
  await eachOf(tree, ([path, entry]) => {
    const old = earlier.get(path);
    if (entry.kind === 'omitted') {
      if (found.omitted++ < MAX_LISTED_PATHS) found.omissions.push({ path: mask(shownPath(path)), why: entry.why });
      return;
    }
    if (entry.kind !== 'folder') found.files++;
    if (entry.kind === 'file') found.bytes += entry.size;
    if (old && !isSame(old, entry)) note(path, 'modified');
    if (!old && path !== '.') note(path, 'added');
  });
  await eachOf(earlier.keys(), (path) => tree.has(path) || note(path, 'deleted'));
  found.changes.sort((a, b) => (a.path < b.path ? -1 : 1));
  return found;
}
