import type { Changes } from '../../api/schemas/changes.js';

export type ChangedFile = Changes['files'][number];

/** A longer line is kept in pieces, so that only those in view are laid out. No piece splits a surrogate pair. */
const PIECE = /[^]{1,1000}/gu;
const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
const KINDS: Record<string, LineRow['kind']> = { '+': 'added', '-': 'removed', '@': 'hunk', '\\': 'remark' };

export interface LineRow {
  kind: 'added' | 'removed' | 'context' | 'hunk' | 'remark';
  file: ChangedFile;
  text: string;
  /** The line's numbers before and after the change. The later pieces of a long line have none. */
  oldNumber?: number;
  newNumber?: number;
}

export type DiffRow = LineRow | { kind: 'file'; file: ChangedFile };

function parseHunks(file: ChangedFile): LineRow[] {
  const rows: LineRow[] = [];
  let [oldNext, newNext] = [0, 0];
  for (const line of file.hunks ? file.hunks.replace(/\n$/, '').split('\n') : []) {
    const kind = KINDS[line.charAt(0)] ?? 'context';
    const header = HUNK_HEADER.exec(line);
    if (header) [oldNext, newNext] = [Number(header[1]), Number(header[2])];
    const oldNumber = kind === 'context' || kind === 'removed' ? oldNext++ : undefined;
    const newNumber = kind === 'context' || kind === 'added' ? newNext++ : undefined;
    const [first = '', ...rest] = (kind === 'hunk' ? line : line.slice(1)).match(PIECE) ?? [];
    rows.push({ kind, file, text: first, oldNumber, newNumber });
    for (const text of rest) rows.push({ kind, file, text });
  }
  return rows;
}

/** Identifies a file across refreshes. One that became a link can be listed twice, as deleted and as added. */
export const keyOf = ({ path, status }: ChangedFile): string => `${status} ${path}`;

const parsed = new WeakMap<ChangedFile, LineRow[]>();

/** A heading for each file, followed by its lines unless it is collapsed. */
export function diffRows(files: ChangedFile[], collapsed: ReadonlySet<string>): DiffRow[] {
  return files.flatMap((file): DiffRow[] => {
    if (collapsed.has(keyOf(file))) return [{ kind: 'file', file }];
    const lines = parsed.get(file) ?? parseHunks(file);
    parsed.set(file, lines);
    return [{ kind: 'file', file }, ...lines];
  });
}

/** How many digits the highest line number has. */
export function digitsIn(rows: DiffRow[]): number {
  const highest = (most: number, row: DiffRow): number =>
    row.kind === 'file' ? most : Math.max(most, row.oldNumber ?? 0, row.newNumber ?? 0);
  return String(rows.reduce(highest, 0)).length;
}
