import { setImmediate } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { Cipher } from '../../db/cipher.js';
import type { Database } from '../../db/database.js';
import { CheckpointFailed, eachOf, type Entry, type Tree } from './tree.js';

export const CHUNK_BYTES = 256 * 1024;
/** A tree is stored as pages of about this many entries, so that a change rewrites only its own page. */
const PAGE_ENTRIES = 64;
/** How many chunks are handled before the event loop gets to run. */
const BATCH = 32;

/** The encrypted content of one execution's checkpoints. A chunk is stored once, however many files have it. */
export class Chunks {
  constructor(
    private readonly db: Database,
    private readonly cipher: Cipher,
    readonly key: number,
  ) {}

  get bytes(): number {
    return this.db.sql<{ bytes: number }>('SELECT bytes FROM checkpoint_usage WHERE key = ?').get(this.key)?.bytes ?? 0;
  }

  /** Stores each chunk unless it is already there, and returns their ids. */
  put(contents: Buffer[]): number[] {
    const { db, cipher, key } = this;
    const find = db.sql<{ id: number }>('SELECT id FROM checkpoint_chunks WHERE key = ? AND digest = ?');
    const add = db.sql('INSERT INTO checkpoint_chunks (key, digest, sealed) VALUES (?, ?, ?)');
    return db.transaction(() =>
      contents.map((content) => {
        const digest = cipher.digest(content);
        return find.get(key, digest)?.id ?? Number(add.run(key, digest, cipher.encrypt(content)).lastInsertRowid);
      }),
    );
  }

  get(id: number): Buffer {
    const row = this.db.sql<{ sealed: Buffer }>('SELECT sealed FROM checkpoint_chunks WHERE id = ?').get(id);
    if (!row) throw new CheckpointFailed('The checkpoint has been removed.');
    return this.cipher.decryptBytes(row.sealed);
  }

  /** Stores a tree, and returns the ids of its pages. */
  async putTree(tree: Tree): Promise<number[]> {
    const count = 2 ** Math.ceil(Math.log2(Math.max(tree.size / PAGE_ENTRIES, 1)));
    const pages = Array.from({ length: count }, (): string[] => []);
    await eachOf(tree.keys(), (path) => pages[crc32(path) % count]?.push(path));
    const encode = (paths: string[]): Buffer =>
      Buffer.from(JSON.stringify(paths.sort().map((path) => [path, tree.get(path)])));
    const ids: number[] = [];
    while (pages.length > 0) {
      ids.push(...this.put(pages.splice(0, BATCH).map(encode)));
      await setImmediate();
    }
    return ids;
  }

  async getTree(pages: number[]): Promise<Tree> {
    const tree: Tree = new Map();
    await this.#visit(pages, (path, entry) => tree.set(path, entry));
    return tree;
  }

  /** Removes all but these pages and the content that they refer to. The caller must hold the execution's lock. */
  async keepOnly(pages: number[]): Promise<void> {
    const { db, key } = this;
    const wanted = new Set(pages);
    await this.#visit([...wanted], (_path, entry) => entry.kind === 'file' && entry.chunks.map((id) => wanted.add(id)));
    const next = db.sql<{ id: number }>(
      'SELECT id FROM checkpoint_chunks WHERE key = ? AND id > ? ORDER BY id LIMIT 512',
    );
    for (let rows = next.all(key, 0); rows.length > 0; rows = next.all(key, rows.at(-1)?.id)) {
      const unwanted = rows.filter(({ id }) => !wanted.has(id));
      do {
        const some = unwanted.splice(0, BATCH);
        db.transaction(() => some.forEach(({ id }) => db.sql('DELETE FROM checkpoint_chunks WHERE id = ?').run(id)));
        await setImmediate();
      } while (unwanted.length > 0);
    }
    db.sql('UPDATE checkpoint_usage SET untidy = 0 WHERE key = ?').run(key);
    db.sql('DELETE FROM checkpoint_usage WHERE key = ? AND bytes = 0').run(key);
  }

  async #visit(pages: number[], visit: (path: string, entry: Entry) => unknown): Promise<void> {
    for (const [index, page] of pages.entries()) {
      for (const [path, entry] of JSON.parse(this.get(page).toString()) as [string, Entry][]) visit(path, entry);
      if ((index + 1) % BATCH === 0) await setImmediate();
    }
  }
}
