import { statfs } from 'node:fs/promises';
import { KeyedLock } from '../../async/keyed-lock.js';
import type { Settings } from '../../config/settings.js';
import type { Cipher } from '../../db/cipher.js';
import type { Database } from '../../db/database.js';
import { formatSize } from '../../text/size.js';
import { Chunks } from './chunks.js';
import type { Summary } from './summary.js';
import { CheckpointFailed, type Tree } from './tree.js';

export interface Checkpoint {
  id: number;
  key: number;
  at: number;
  summary: Summary;
}

type Limits = Pick<
  Settings,
  'checkpoint_limit' | 'checkpoint_total_limit' | 'checkpoints_kept' | 'min_free_space' | 'data_dir'
>;
type Row = Omit<Checkpoint, 'summary'> & { summary: string };

const SELECT = 'SELECT id, key, at, summary FROM checkpoints WHERE sealed_by = ?';
const fromRow = (row: Row): Checkpoint => ({ ...row, summary: JSON.parse(row.summary) as Summary });

/** Checkpoints on disk, and the limits that they are kept within. */
export class CheckpointStore {
  readonly #lock = new KeyedLock<number>();
  /** The ids of checkpoints that are being read, once for each reader. */
  readonly #inUse: number[] = [];

  constructor(
    private readonly db: Database,
    private readonly cipher: Cipher,
    private readonly limits: Limits,
  ) {}

  chunks(key: number): Chunks {
    return new Chunks(this.db, this.cipher, key);
  }

  /** An execution's checkpoints, oldest first. Those that were encrypted with a key that is now lost are left out. */
  of(key: number): Checkpoint[] {
    return this.db.sql<Row>(`${SELECT} AND key = ? ORDER BY id`).all(this.cipher.keyId, key).map(fromRow);
  }

  latest(key: number): Checkpoint | undefined {
    const row = this.db.sql<Row>(`${SELECT} AND key = ? ORDER BY id DESC LIMIT 1`).get(this.cipher.keyId, key);
    return row && fromRow(row);
  }

  find(id: number): Checkpoint | undefined {
    const row = this.db.sql<Row>(`${SELECT} AND id = ?`).get(this.cipher.keyId, id);
    return row && fromRow(row);
  }

  async tree({ id, key }: Checkpoint): Promise<Tree> {
    const row = this.db.sql<{ pages: string }>('SELECT pages FROM checkpoints WHERE id = ?').get(id);
    if (!row) throw new CheckpointFailed('The checkpoint has been removed.');
    return this.chunks(key).getTree(JSON.parse(row.pages) as number[]);
  }

  /** Keeps the limits from removing a checkpoint until the returned function is called. */
  pin({ id }: Checkpoint): () => void {
    this.#inUse.push(id);
    return () => void this.#inUse.splice(this.#inUse.indexOf(id), 1);
  }

  /** Runs `work` under the execution's lock, which anything that adds or removes its content must hold. */
  withLock<T>(key: number, work: () => Promise<T>): Promise<T> {
    return this.#lock.run(key, work);
  }

  add(key: number, pages: number[], summary: Summary): Checkpoint {
    const at = Date.now();
    const { lastInsertRowid } = this.db
      .sql('INSERT INTO checkpoints (key, at, sealed_by, pages, summary) VALUES (?, ?, ?, ?, ?)')
      .run(key, at, this.cipher.keyId, JSON.stringify(pages), JSON.stringify(summary));
    while (this.#ids(key).length > this.limits.checkpoints_kept) if (!this.#dropOldest(key)) break;
    return { id: Number(lastInsertRowid), key, at, summary };
  }

  /**
   * Gives a checkpoint a tree with the same content and newer stamps, so that the next one need not read those files.
   */
  replacePages({ id }: Checkpoint, pages: number[]): void {
    this.db.sql('UPDATE checkpoints SET pages = ? WHERE id = ?').run(JSON.stringify(pages), id);
  }

  /** Throws if the execution may store no more. Checkpoints of finished executions are removed to make space. */
  async checkSpace(key: number): Promise<void> {
    const { checkpoint_total_limit, data_dir, min_free_space } = this.limits;
    const { bavail, bsize } = await statfs(data_dir);
    if (bavail * bsize < min_free_space)
      throw new CheckpointFailed(
        `The runtime's disk has less than ${formatSize(min_free_space)} free (min_free_space).`,
      );
    if (await this.#enforceTotalLimit(key)) return;
    throw new CheckpointFailed(
      `The checkpoints of unfinished runs fill ${formatSize(checkpoint_total_limit)} (checkpoint_total_limit).`,
    );
  }

  /** Drops an execution's oldest checkpoints, but never its newest, until it is within its limit. Needs its lock. */
  async enforceLimit(key: number): Promise<void> {
    const isOver = (): boolean => this.chunks(key).bytes > this.limits.checkpoint_limit;
    if (isOver()) await this.removeUnusedChunks(key);
    while (isOver() && this.#dropOldest(key)) await this.removeUnusedChunks(key);
  }

  /** Removes the content that none of an execution's checkpoints refers to. Needs its lock. */
  removeUnusedChunks(key: number): Promise<void> {
    this.db.sql('DELETE FROM checkpoints WHERE key = ? AND sealed_by != ?').run(key, this.cipher.keyId);
    const rows = this.db.sql<{ pages: string }>('SELECT pages FROM checkpoints WHERE key = ?').all(key);
    return this.chunks(key).keepOnly(rows.flatMap(({ pages }) => JSON.parse(pages) as number[]));
  }

  /** Removes what retention, the limits and interrupted checkpoints have left behind. */
  async sweep(): Promise<void> {
    await this.#removeUnusedChunksOfUnlocked();
    await this.#enforceTotalLimit();
  }

  async #removeUnusedChunksOfUnlocked(): Promise<void> {
    for (const { key } of this.db.sql<{ key: number }>('SELECT key FROM checkpoint_usage WHERE untidy').all())
      if (!this.#lock.isHeld(key)) await this.#lock.run(key, () => this.removeUnusedChunks(key));
  }

  async #enforceTotalLimit(exceptKey?: number): Promise<boolean> {
    const total = this.db.sql<{ bytes: number }>('SELECT total(bytes) AS bytes FROM checkpoint_usage');
    const fits = (): boolean => (total.get()?.bytes ?? 0) <= this.limits.checkpoint_total_limit;
    if (!fits()) await this.#removeUnusedChunksOfUnlocked();
    if (fits()) return true;
    const finished = this.db.sql<{ key: number }>(
      "SELECT key FROM checkpoint_usage LEFT JOIN executions USING (key) WHERE coalesce(state, 'finished') = 'finished' ORDER BY key",
    );
    for (const { key } of finished.all()) {
      if (key === exceptKey || this.#lock.isHeld(key) || this.#ids(key).some((id) => this.#inUse.includes(id)))
        continue;
      this.db.sql('DELETE FROM checkpoints WHERE key = ?').run(key);
      await this.#lock.run(key, () => this.removeUnusedChunks(key));
      if (fits()) return true;
    }
    return false;
  }

  #dropOldest(key: number): boolean {
    const allButNewest = this.#ids(key).slice(0, -1);
    const oldest = allButNewest.find((id) => !this.#inUse.includes(id));
    return oldest !== undefined && this.db.sql('DELETE FROM checkpoints WHERE id = ?').run(oldest).changes > 0;
  }

  #ids(key: number): number[] {
    const rows = this.db.sql<{ id: number }>('SELECT id FROM checkpoints WHERE key = ? ORDER BY id').all(key);
    return rows.map(({ id }) => id);
  }
}
