import { closeSync, fstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import type { LogBatch } from '../sandboxes.js';
import { unlessMissing } from './files.js';

const STREAMS = ['stdout', 'stderr'] as const;
const BATCH_BYTES = 256 * 1024;

function readFrom(path: string, position: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(Math.max(Math.min(fstatSync(file).size - position, BATCH_BYTES), 0));
    const length = readSync(file, bytes, 0, bytes.length, position);
    // With more to come, stop at a line's end, so that the other stream does not cut into the line.
    const lastNewline = length === BATCH_BYTES ? bytes.lastIndexOf('\n') : -1;
    return bytes.subarray(0, lastNewline >= 0 ? lastNewline + 1 : length);
  } finally {
    closeSync(file);
  }
}

/** Reads the files that docker/host-keeper.sh writes, `STREAM.OFFSET`. A cursor is an offset in each stream. */
export class OutputReader {
  readonly #offsets: Record<(typeof STREAMS)[number], number>;

  constructor(
    private readonly folder: string,
    cursor = '0,0',
  ) {
    const [stdout = 0, stderr = 0] = cursor.split(',').map(Number);
    this.#offsets = { stdout, stderr };
  }

  /** The next output, or undefined if there is none yet. */
  next(): LogBatch | undefined {
    const files = unlessMissing(() => readdirSync(this.folder)) ?? [];
    const parts: LogBatch['parts'] = [];
    let gap = false;
    for (const stream of STREAMS) {
      const own = files.filter((file) => file.startsWith(`${stream}.`));
      const starts = own.map((file) => Number(file.slice(stream.length + 1)));
      if (starts.length === 0) continue;
      const offset = Math.max(this.#offsets[stream], Math.min(...starts));
      const start = Math.max(...starts.filter((candidate) => candidate <= offset));
      const bytes = unlessMissing(() => readFrom(join(this.folder, `${stream}.${start}`), offset - start));
      if (!bytes?.length) continue;
      gap ||= offset > this.#offsets[stream];
      this.#offsets[stream] = offset + bytes.length;
      parts.push({ stream, bytes });
    }
    return parts.length > 0 ? { parts, gap, cursor: `${this.#offsets.stdout},${this.#offsets.stderr}` } : undefined;
  }
}
