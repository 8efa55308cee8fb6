import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';

export const DATABASE_FILE = 'runtime.db';

/** SQLite needs this much to open a database that was closed, so a stopped server keeps it in a file for its next start. */
const RESERVE_BYTES = 2 ** 20;

/** Makes the folder private and takes its lock. The kernel drops the lock when the process dies, however it dies. */
export function claimDataFolder(folder: string): () => void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  const reserve = join(folder, 'reserve');
  rmSync(reserve, { force: true });
  const lock = new Sqlite(join(folder, 'lock'), { timeout: 0 });
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    if (!(error instanceof Sqlite.SqliteError) || error.code !== 'SQLITE_BUSY') throw error;
    throw new Error(`Another oz-runtime is serving from ${folder}. Stop it, or set OZ_RUNTIME_DATA_DIR.`, {
      cause: error,
    });
  }
  return () => {
    try {
      writeFileSync(reserve, randomBytes(RESERVE_BYTES), { mode: 0o600 });
    } catch {
      // The disk is already full, and the file has whatever was left.
    }
    lock.close();
  };
}

/** Reads a random secret from a 0600 file, and creates the file on first use. */
export function keptSecret(path: string): string {
  if (!existsSync(path)) {
    writeFileSync(`${path}.new`, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true });
    renameSync(`${path}.new`, path);
  }
  const secret = readFileSync(path, 'utf8').trim();
  if (secret.length < 32) throw new Error(`${path} must hold at least 32 characters. Restore it, or delete it.`);
  return secret;
}
