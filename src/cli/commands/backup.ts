import { randomBytes } from 'node:crypto';
import { closeSync, existsSync, fsyncSync, linkSync, openSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { localServer } from '../../config/locations.js';
import { DATABASE_FILE } from '../../db/data-folder.js';
import { COPIED_AT } from '../../runs/lifecycle/launch-ledger.js';
import { formatSize } from '../../text/size.js';
import { outputPath } from '../output-path.js';
import { safeJson } from '../render/control-characters.js';

/** A copy in several passes restarts whenever the server writes, and might never end, so this uses one pass. */
const ALL_PAGES = 2 ** 31 - 1;

async function snapshot(source: string, copy: string): Promise<void> {
  const live = new Sqlite(source, { readonly: true });
  await live.backup(copy, { progress: () => ALL_PAGES }).finally(() => live.close());
}

/** Records when the copy was made, and makes it a single file that needs no write-ahead log. */
function markAsBackup(copy: string): number {
  const db = new Sqlite(copy);
  try {
    const at = Date.now();
    db.exec('PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL');
    db.prepare('INSERT OR REPLACE INTO meta VALUES (?, ?)').run(COPIED_AT, String(at));
    return at;
  } finally {
    db.close();
  }
}

function flush(path: string): void {
  const descriptor = openSync(path, 'r');
  fsyncSync(descriptor);
  closeSync(descriptor);
}

export async function backup(given: string, { json }: { json?: boolean }): Promise<void> {
  const { data_dir, key_file } = await localServer(process.env);
  const source = join(data_dir, DATABASE_FILE);
  if (!existsSync(source)) {
    throw new Error(
      `Cannot see ${source}. Run this on the server's host, as its user, with its OZ_RUNTIME_DATA_DIR or OZ_RUNTIME_CONFIG.`,
    );
  }
  const path = outputPath(given, 'runtime', 'db', 'a backup');
  const partial = `${path}.${randomBytes(4).toString('hex')}.partial`;
  process.once('exit', () =>
    ['', '-journal', '-wal', '-shm'].forEach((suffix) => rmSync(partial + suffix, { force: true })),
  );
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

  closeSync(openSync(partial, 'wx', 0o600));
  await snapshot(source, partial);
  const copied_at = new Date(markAsBackup(partial)).toISOString();
  flush(partial);
  // Unlike a rename, a link fails if the name was taken meanwhile.
  linkSync(partial, path);
  flush(dirname(path));

  const bytes = statSync(path).size;
  if (json) return console.log(safeJson({ path, bytes, copied_at, key_file: resolve(key_file) }));
  console.log(`Copied the database to ${path} (${formatSize(bytes)}).`);
  console.log(
    `The sealing key is not in it. Unfinished runs need that key, so keep a copy apart: ${resolve(key_file)}`,
  );
}
