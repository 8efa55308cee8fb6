import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { Database } from '../../db/database.js';
import { type Diff, isWhole } from './diff.js';

export interface StoredDiff {
  diff: Diff;
  takenAt: number;
}

/** Each execution's latest diff. It is kept until retention removes the execution. */
export class DiffStore {
  constructor(private readonly db: Database) {}

  /** Resolves once it is on disk. `fingerprint` is that of the snapshot which it was made from. */
  async save(key: number, diff: Diff, fingerprint: string | null): Promise<void> {
    const content = await promisify(gzip)(JSON.stringify(diff));
    const row = [key, Date.now(), fingerprint, isWhole(diff) ? 1 : 0, content];
    // It has a transaction of its own, since it may be too large for the disk.
    this.db.sql('INSERT OR REPLACE INTO diffs VALUES (?, ?, ?, ?, ?)').run(...row);
    await this.db.durable();
  }

  summary(key: number): { fingerprint: string | null; is_whole: 0 | 1 } | undefined {
    const query = 'SELECT fingerprint, is_whole FROM diffs WHERE key = ?';
    return this.db.sql<{ fingerprint: string | null; is_whole: 0 | 1 }>(query).get(key);
  }

  async find(key: number): Promise<StoredDiff | undefined> {
    const query = 'SELECT taken_at, content FROM diffs WHERE key = ?';
    const row = this.db.sql<{ taken_at: number; content: Buffer }>(query).get(key);
    return row && { takenAt: row.taken_at, diff: JSON.parse(String(await promisify(gunzip)(row.content))) as Diff };
  }
}
