import { closeSync, fdatasync, fsyncSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import Sqlite from 'better-sqlite3';
import { migrate } from './migrate.js';

const flush = promisify(fdatasync);

/** The disk refused a write. Nothing of that write was kept. */
export function isStorageFailure(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && /^SQLITE_(FULL|IOERR|READONLY|CANTOPEN)/.test(error.code);
}

interface Batch {
  writes: (() => void)[];
  done: Promise<void>;
}

/**
 * SQLite in WAL mode, with the log's fsync moved off the event loop. A transaction survives the process at once,
 * and a power cut once `durable()` has resolved: anything that the outside world can see waits for that.
 */
export class Database {
  readonly #sqlite: Sqlite.Database;
  readonly #wal: number;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #atomically: (write: () => unknown) => unknown;
  #onCommit: (() => void)[] = [];
  #filling: Batch | undefined;
  #flushing: Promise<void> | undefined;

  constructor(readonly path: string) {
    closeSync(openSync(path, 'a', 0o600));
    this.#sqlite = new Sqlite(path);
    try {
      this.#sqlite.exec(`
        PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY;
        PRAGMA journal_size_limit = ${64 * 2 ** 20}; PRAGMA wal_autocheckpoint = 4000`);
      migrate(this.#sqlite);
      this.#sqlite.pragma('synchronous = NORMAL');
    } catch (error) {
      this.#sqlite.close();
      throw error;
    }
    // SQLite's own lower() knows only ASCII.
    const contains = (text: string, part: string): number => Number(text.toLowerCase().includes(part.toLowerCase()));
    this.#sqlite.function('contains', { deterministic: true }, contains);
    this.#atomically = this.#sqlite.transaction((write: () => unknown) => write());
    this.#wal = openSync(`${path}-wal`, 'r+');
    const folder = openSync(dirname(path), 'r');
    fsyncSync(folder);
    closeSync(folder);
  }

  sql<Row = unknown>(text: string): Sqlite.Statement<unknown[], Row> {
    let statement = this.#statements.get(text);
    if (!statement) this.#statements.set(text, (statement = this.#sqlite.prepare(text)));
    return statement as Sqlite.Statement<unknown[], Row>;
  }

  /** Runs `write` atomically, as part of the open transaction if there is one. */
  transaction<T>(write: () => T): T {
    if (this.#sqlite.inTransaction) return write();
    const callbacks: (() => void)[] = (this.#onCommit = []);
    const result = this.#atomically(write) as T;
    // Deferred, so that a listener's failure can never look like a failed commit.
    if (callbacks.length > 0) queueMicrotask(() => callbacks.forEach((callback) => callback()));
    return result;
  }

  /** Calls back once the open transaction has committed, and never if it rolls back. */
  afterCommit(callback: () => void): void {
    this.#onCommit.push(callback);
  }

  /** Runs `write` and resolves when it is on disk. Concurrent callers share one transaction and one fsync. */
  async commit<T>(write: () => T): Promise<T> {
    let result: T | undefined;
    this.#filling ??= { writes: [], done: this.#writeBatch() };
    const batch = this.#filling;
    batch.writes.push(() => (result = write()));
    await batch.done;
    return result as T;
  }

  /** Resolves when every transaction so far is on disk. */
  async durable(): Promise<void> {
    // After a failed fsync the kernel may have dropped the pages, and only a restart shows what is really there.
    await flush(this.#wal).catch((error: unknown) => {
      process.nextTick(() => {
        throw error;
      });
      throw error;
    });
  }

  /** Gives up to 4 MiB of free pages back to the file system, and says whether there are more. */
  shrink(): boolean {
    const free = this.#sqlite.pragma('freelist_count', { simple: true }) as number;
    if (free > 0) this.#sqlite.exec('PRAGMA incremental_vacuum(1024)');
    return free > 1024;
  }

  /** Empties the write-ahead log, which still holds the old pages of erased rows. */
  truncateLog(): void {
    this.#sqlite.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000');
  }

  close(): void {
    this.#sqlite.close();
    closeSync(this.#wal);
  }

  async #writeBatch(): Promise<void> {
    await this.#flushing;
    await nextTurn();
    const writes = this.#filling?.writes ?? [];
    this.#filling = undefined;
    this.transaction(() => writes.forEach((write) => write()));
    await (this.#flushing = this.durable());
  }
}
