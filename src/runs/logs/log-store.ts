import { EventEmitter } from 'node:events';
import { LRUCache } from 'lru-cache';
import type { Database } from '../../db/database.js';

const NEWLINE = 10;
const LARGEST_CHUNK = 256 * 1024;

/** Offsets count every byte that the log ever had, so they hold when its middle is dropped. */
export interface Chunk {
  bytes: Buffer;
  end: number;
}

export interface LogState {
  length: number;
  stored: number;
  last_output_at: number | null;
  /** The encrypted point from which `LogCapture` resumes. */
  resume_point: Buffer | null;
}

const EMPTY: LogState = { length: 0, stored: 0, last_output_at: null, resume_point: null };

function* chunksOf(bytes: Buffer, size: number): Iterable<Buffer> {
  for (let start = 0, end; start < bytes.length; start = end) {
    end = Math.min(start + size, bytes.length);
    const lineEnd = end < bytes.length ? bytes.subarray(start, end).lastIndexOf(NEWLINE) + 1 : 0;
    if (lineEnd > 0) end = start + lineEnd;
    // A line that must be cut is cut between characters.
    else for (let back = 0; back < 3 && ((bytes[end] ?? 0) & 0xc0) === 0x80; back++) end--;
    yield bytes.subarray(start, end);
  }
}

/** Stores masked logs in chunks. It emits an execution's key, with the new length, when its log has grown. */
export class LogStore extends EventEmitter<Record<string, [length: number]>> {
  /** Lets the readers who follow one log share each chunk. */
  readonly #recent = new LRUCache<string, Chunk>({
    maxSize: 4 * 2 ** 20,
    sizeCalculation: ({ bytes }) => bytes.length + 512,
  });

  constructor(
    private readonly db: Database,
    private readonly limit: number,
  ) {
    super();
    this.setMaxListeners(0);
  }

  state(key: number): LogState {
    return this.db.sql<LogState>('SELECT *, checkpoint AS resume_point FROM logs WHERE key = ?').get(key) ?? EMPTY;
  }

  /** Stores output together with the point to resume from, and drops the middle of a log that is too long. */
  append(key: number, bytes: Buffer, resumePoint: Buffer): void {
    const { db, limit } = this;
    db.transaction(() => {
      let { length } = this.state(key);
      db.sql(
        `INSERT INTO logs VALUES (?, ?, 0, ?, ?) ON CONFLICT DO UPDATE SET length = excluded.length,
         last_output_at = coalesce(excluded.last_output_at, last_output_at), checkpoint = excluded.checkpoint`,
      ).run(key, length + bytes.length, bytes.length > 0 ? Date.now() : null, resumePoint);
      const size = Math.min(LARGEST_CHUNK, Math.floor(limit / 8));
      for (const chunk of chunksOf(bytes, size)) {
        length += chunk.length;
        db.sql('INSERT INTO log_chunks VALUES (?, ?, ?)').run(key, length, chunk);
      }
      if (length > limit) {
        const middle = 'DELETE FROM log_chunks WHERE key = ? AND end_offset > ? AND end_offset < ?';
        db.sql(middle).run(key, limit / 2, length - limit / 2 + size);
      }
      db.afterCommit(() => this.emit(String(key), length));
    });
  }

  /** The first chunk with any bytes from `offset` on. */
  after(key: number, offset: number): Chunk | undefined {
    const id = `${key} ${offset}`;
    let chunk = this.#recent.get(id);
    if (chunk) return chunk;
    chunk = this.db
      .sql<Chunk>(
        'SELECT bytes, end_offset AS end FROM log_chunks WHERE key = ? AND end_offset > ? ORDER BY end_offset LIMIT 1',
      )
      .get(key, offset);
    if (chunk && this.listenerCount(String(key)) > 1) this.#recent.set(id, chunk);
    return chunk;
  }

  /** The offset at which the last `lines` lines start. */
  tailOffset(key: number, lines: number): number {
    const { length } = this.state(key);
    if (lines === 0) return length;
    let left = lines;
    const backwards = 'SELECT bytes, end_offset AS end FROM log_chunks WHERE key = ? ORDER BY end_offset DESC';
    for (const { bytes, end } of this.db.sql<Chunk>(backwards).iterate(key)) {
      // The newline that ends the log starts no line.
      let at = end === length ? bytes.length - 1 : bytes.length;
      while (at > 0) {
        at = bytes.lastIndexOf(NEWLINE, at - 1);
        if (at >= 0 && --left === 0) return end - bytes.length + at + 1;
      }
    }
    return 0;
  }

  totalBytes(): number {
    return this.db.sql<{ bytes: number }>('SELECT bytes FROM log_total').get()?.bytes ?? 0;
  }

  /** Drops a few of a log's chunks, and returns true if there were any. */
  dropSome(key: number): boolean {
    const some = 'SELECT rowid FROM log_chunks WHERE key = ? ORDER BY end_offset LIMIT 32';
    return this.db.sql(`DELETE FROM log_chunks WHERE rowid IN (${some})`).run(key).changes > 0;
  }
}
