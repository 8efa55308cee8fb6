import { statfs } from 'node:fs/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { formatSize } from '../../config/quantities.js';
import type { Settings } from '../../config/settings.js';
import type { Cipher } from '../../db/cipher.js';
import type { Database } from '../../db/database.js';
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

/** Checkpoints on disk, and the limits that they are kept within. */
export class CheckpointStore {
  readonly #turns = new Map<number, LimitFunction>();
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

  /** Oldest first. Those under a sealing key that has been lost are not among them. */
  of(key: number): Checkpoint[] {
    return this.#select('key = ? ORDER BY id', key);
  }

  latest(key: number): Checkpoint | undefined {
    return this.#select('key = ? ORDER BY id DESC LIMIT 1', key)[0];
  }

  find(id: number): Checkpoint | undefined {
    return this.#select('id = ?', id)[0];
  }

  async tree({ id, key }: Checkpoint): Promise<Tree> {
    const [pages] = this.#pages('id = ?', id);
    if (!pages) throw new CheckpointFailed('The checkpoint has been removed.');
    return this.chunks(key).getTree(pages);
  }

  /** Keeps the limits from removing a checkpoint, until what is returned has been called. */
  use({ id }: Checkpoint): () => void {
    this.#inUse.push(id);
    return () => void this.#inUse.splice(this.#inUse.indexOf(id), 1);
  }

  /** All that adds or removes an execution's content takes turns. */
  async inTurn<T>(key: number, work: () => Promise<T>): Promise<T> {
    const turns = this.#turns.get(key) ?? pLimit(1);
    this.#turns.set(key, turns);
    return turns(async () => {
      try {
        return await work();
      } finally {
        if (turns.pendingCount === 0) this.#turns.delete(key);
      }
    });
  }

  add(key: number, pages: number[], summary: Summary): Checkpoint {
    const at = Date.now();
    const { lastInsertRowid } = this.db
      .sql('INSERT INTO checkpoints (key, at, sealed_by, pages, summary) VALUES (?, ?, ?, ?, ?)')
      .run(key, at, this.cipher.fingerprint, JSON.stringify(pages), JSON.stringify(summary));
    while (this.#ids(key).length > this.limits.checkpoints_kept && this.#dropOldest(key));
    return { id: Number(lastInsertRowid), key, at, summary };
  }

  /** Gives a checkpoint the newer metadata of the same content, which spares the next one from reading it. */
  refresh({ id }: Checkpoint, pages: number[]): void {
    this.db.sql('UPDATE checkpoints SET pages = ? WHERE id = ?').run(JSON.stringify(pages), id);
  }

  /** Throws if the execution may store no more. Checkpoints of finished executions give way to it. */
  async checkRoom(key: number): Promise<void> {
    const { checkpoint_total_limit, data_dir, min_free_space } = this.limits;
    const { bavail, bsize } = await statfs(data_dir);
    if (bavail * bsize < min_free_space)
      throw new CheckpointFailed(
        `The runtime's disk has less than ${formatSize(min_free_space)} free (min_free_space).`,
      );
    if (await this.#fitTotal(key)) return;
    throw new CheckpointFailed(
      `The checkpoints of unfinished runs fill ${formatSize(checkpoint_total_limit)} (checkpoint_total_limit).`,
    );
  }

  /** In the execution's turn: drops its oldest checkpoints until it is within its limit, but never the newest. */
  async fit(key: number): Promise<void> {
    const isOver = (): boolean => this.chunks(key).bytes > this.limits.checkpoint_limit;
    if (isOver()) await this.tidy(key);
    while (isOver() && this.#dropOldest(key)) await this.tidy(key);
  }

  /** In the execution's turn: removes the content that none of its checkpoints has. */
  tidy(key: number): Promise<void> {
    this.db.sql('DELETE FROM checkpoints WHERE key = ? AND sealed_by != ?').run(key, this.cipher.fingerprint);
    return this.chunks(key).keepOnly(this.#pages('key = ?', key).flat());
  }

  /** Removes what retention, the limits and interrupted checkpoints have left behind. */
  async sweep(): Promise<void> {
    await this.#tidyIdle();
    await this.#fitTotal();
  }

  async #tidyIdle(): Promise<void> {
    for (const { key } of this.db.sql<{ key: number }>('SELECT key FROM checkpoint_usage WHERE untidy').all())
      if (!this.#turns.has(key)) await this.inTurn(key, () => this.tidy(key));
  }

  async #fitTotal(sparing?: number): Promise<boolean> {
    const total = this.db.sql<{ bytes: number }>('SELECT total(bytes) AS bytes FROM checkpoint_usage');
    const fits = (): boolean => (total.get()?.bytes ?? 0) <= this.limits.checkpoint_total_limit;
    if (!fits()) await this.#tidyIdle();
    if (fits()) return true;
    const finished = this.db.sql<{ key: number }>(
      "SELECT key FROM checkpoint_usage LEFT JOIN executions USING (key) WHERE coalesce(state, 'finished') = 'finished' ORDER BY key",
    );
    for (const { key } of finished.all()) {
      if (key === sparing || this.#turns.has(key) || this.#ids(key).some((id) => this.#inUse.includes(id))) continue;
      this.db.sql('DELETE FROM checkpoints WHERE key = ?').run(key);
      await this.inTurn(key, () => this.tidy(key));
      if (fits()) return true;
    }
    return false;
  }

  #dropOldest(key: number): boolean {
    const oldest = this.#ids(key)
      .slice(0, -1)
      .find((id) => !this.#inUse.includes(id));
    return oldest !== undefined && this.db.sql('DELETE FROM checkpoints WHERE id = ?').run(oldest).changes > 0;
  }

  #ids(key: number): number[] {
    const rows = this.db.sql<{ id: number }>('SELECT id FROM checkpoints WHERE key = ? ORDER BY id').all(key);
    return rows.map(({ id }) => id);
  }

  #pages(clause: string, value: number): number[][] {
    const rows = this.db.sql<{ pages: string }>(`SELECT pages FROM checkpoints WHERE ${clause}`).all(value);
    return rows.map(({ pages }) => JSON.parse(pages) as number[]);
  }

  #select(clause: string, value: number): Checkpoint[] {
    return this.db
      .sql<Row>(`SELECT id, key, at, summary FROM checkpoints WHERE sealed_by = ? AND ${clause}`)
      .all(this.cipher.fingerprint, value)
      .map((row) => ({ ...row, summary: JSON.parse(row.summary) as Summary }));
  }
}
