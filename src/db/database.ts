import { closeSync, fdatasync, fsyncSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import Sqlite from 'better-sqlite3';
import pLimit from 'p-limit';
import { steadyNow } from '../async/timers.js';
import { migrate, type MigrationOptions } from './migrate.js';

const flush = promisify(fdatasync);
/** How long an `afterDurable` callback waits for another caller's fsync before it gets one of its own. */
const FLUSH_DELAY_MS = 5;

/** After an fsync that took this long, the disk counts as slow for the time below. */
const SLOW_FLUSH_MS = 250;
const SLOW_DISK_MS = 30_000;
/** The size of the write-ahead log, in pages, at which SQLite checkpoints it. Its fsyncs then block the event loop. */
const CHECKPOINT_PAGES = { quickDisk: 4000, slowDisk: 64_000 };
/** How long a slow disk may put off emptying the write-ahead log. */
const LONGEST_TRUNCATION_DELAY_MS = 3_600_000;

/** True if the disk refused a write, in which case nothing of that write was kept. */
export function isStorageFailure(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && /^SQLITE_(FULL|IOERR|READONLY|CANTOPEN)/.test(error.code);
}

type Callback = () => void;

interface PendingWrite {
  run: Callback;
  reject: (error: unknown) => void;
}

interface Batch {
  writes: PendingWrite[];
  /** Resolves when those of the writes that succeeded are on disk. */
  done: Promise<void>;
}

/**
 * SQLite in WAL mode, with the log's fsync moved off the event loop. A committed transaction survives a crash of the
 * process at once, and a power cut once `durable()` has resolved. Any effect on the outside world must wait for that.
 */
export class Database {
  readonly #sqlite: Sqlite.Database;
  readonly #wal: number;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #atomically: (write: () => unknown) => unknown;
  /** The callbacks that the open transaction has asked for. */
  #callbacks = { commit: [] as Callback[], durable: [] as Callback[] };
  readonly #awaitingFlush: Callback[] = [];
  #flushTimer: NodeJS.Timeout | undefined;
  #nextBatch: Batch | undefined;
  #flushing: Promise<void> | undefined;
  /** Node has four threads for all of its file and DNS calls, and a slow disk must not hold them all. */
  readonly #flushLimit = pLimit(2);
  #waitingFlush: Promise<void> | undefined;
  #slowUntil = 0;
  #truncatedAt = steadyNow();

  constructor(
    readonly path: string,
    migration?: MigrationOptions,
  ) {
    closeSync(openSync(path, 'a', 0o600));
    this.#sqlite = new Sqlite(path);
    try {
      this.#sqlite.exec(`
        PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY;
        PRAGMA journal_size_limit = ${64 * 2 ** 20}; PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES.quickDisk}`);
      migrate(this.#sqlite, migration);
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
    const statement = this.#statements.get(text) ?? this.#sqlite.prepare(text);
    this.#statements.set(text, statement);
    return statement as Sqlite.Statement<unknown[], Row>;
  }

  get inTransaction(): boolean {
    return this.#sqlite.inTransaction;
  }

  /** Runs `write` atomically, as part of the open transaction if there is one. */
  transaction<T>(write: () => T): T {
    if (this.#sqlite.inTransaction) return write();
    this.#callbacks = { commit: [], durable: [] };
    const result = this.#atomically(write) as T;
    const { commit, durable } = this.#callbacks;
    // The callbacks are deferred, so that none runs in the middle of the caller's work.
    if (commit.length > 0) queueMicrotask(() => commit.forEach((callback) => callback()));
    for (const callback of durable) this.#awaitingFlush.push(callback);
    if (durable.length > 0) this.#flushSoon();
    return result;
  }

  /** Calls back once the open transaction has committed, and never if it rolls back. */
  afterCommit(callback: Callback): void {
    this.#callbacks.commit.push(callback);
  }

  /** Calls back once the open transaction is on disk, in the order of the commits. The callback must not throw. */
  afterDurable(callback: Callback): void {
    this.#callbacks.durable.push(callback);
  }

  /**
   * Runs `write` atomically, and resolves when it is on disk. Concurrent callers share an fsync, but a write that fails
   * rejects only its own caller. `write` may be rolled back and run again, so it must change nothing but the database,
   * and leave any other effect to `afterCommit` or `afterDurable`.
   */
  commit<T>(write: () => T): Promise<T> {
    this.#nextBatch ??= { writes: [], done: this.#writeBatch() };
    const { writes, done } = this.#nextBatch;
    return new Promise((resolve, reject) => {
      let result: T;
      writes.push({ run: () => (result = write()), reject });
      done.then(() => resolve(result), reject);
    });
  }

  /** Resolves when every transaction so far is on disk. */
  durable(): Promise<void> {
    clearTimeout(this.#flushTimer);
    this.#flushTimer = undefined;
    // An fsync that has yet to begin covers this caller's transactions too.
    this.#waitingFlush ??= this.#flushLimit(() => this.#flush());
    return this.#waitingFlush;
  }

  /** Gives up to 4 MiB of free pages back to the file system, and returns true if there are more. */
  shrink(): boolean {
    const free = this.#sqlite.pragma('freelist_count', { simple: true }) as number;
    if (free > 0) this.#sqlite.exec('PRAGMA incremental_vacuum(1024)');
    return free > 1024;
  }

  /**
   * Empties the write-ahead log, which still holds the old pages of erased rows. That blocks the event loop for several
   * fsyncs, so it is put off while the disk is slow.
   */
  async truncateLog(): Promise<void> {
    await this.durable();
    const canWait = steadyNow() < this.#slowUntil && steadyNow() - this.#truncatedAt < LONGEST_TRUNCATION_DELAY_MS;
    if (canWait || !this.#sqlite.open) return;
    this.#truncatedAt = steadyNow();
    this.#sqlite.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000');
  }

  close(): void {
    clearTimeout(this.#flushTimer);
    this.#awaitingFlush.length = 0;
    this.#sqlite.close();
    closeSync(this.#wal);
  }

  async #flush(): Promise<void> {
    this.#waitingFlush = undefined;
    const lastCovered = this.#awaitingFlush.at(-1);
    const startedAt = steadyNow();
    await flush(this.#wal).catch((error: unknown) => {
      // After a failed fsync the kernel may have dropped the pages. Only a restart shows what is really on the disk,
      // so the process is ended.
      if (this.#sqlite.open)
        process.nextTick(() => {
          throw error;
        });
      throw error;
    });
    this.#noteFlushTime(steadyNow() - startedAt);
    const covered = lastCovered ? this.#awaitingFlush.indexOf(lastCovered) + 1 : 0;
    for (const callback of this.#awaitingFlush.splice(0, covered)) callback();
  }

  #noteFlushTime(milliseconds: number): void {
    const wasSlow = this.#slowUntil > 0;
    if (milliseconds >= SLOW_FLUSH_MS) this.#slowUntil = steadyNow() + SLOW_DISK_MS;
    else if (steadyNow() >= this.#slowUntil) this.#slowUntil = 0;
    const isSlow = this.#slowUntil > 0;
    if (isSlow !== wasSlow && this.#sqlite.open)
      this.#sqlite.pragma(`wal_autocheckpoint = ${isSlow ? CHECKPOINT_PAGES.slowDisk : CHECKPOINT_PAGES.quickDisk}`);
  }

  #flushSoon(): void {
    // `durable` deals with a failure itself.
    this.#flushTimer ??= setTimeout(() => void this.durable().catch(() => undefined), FLUSH_DELAY_MS);
  }

  async #writeBatch(): Promise<void> {
    await this.#flushing;
    await setImmediate();
    const writes = this.#nextBatch?.writes ?? [];
    this.#nextBatch = undefined;
    this.#writeTogether(writes);
    this.#flushing = this.durable();
    await this.#flushing;
  }

  /**
   * One transaction for all is the cheapest. If it fails, each write gets a transaction of its own. Savepoints would not
   * do, because a full disk can roll back the whole transaction, and may show only at its commit.
   */
  #writeTogether(writes: PendingWrite[]): void {
    try {
      this.transaction(() => writes.forEach(({ run }) => run()));
    } catch (error) {
      if (writes.length === 1) writes[0]?.reject(error);
      else for (const write of writes) this.#writeTogether([write]);
    }
  }
}
