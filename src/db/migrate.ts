import { chmodSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import type Sqlite from 'better-sqlite3';

const MIGRATIONS = new URL('../../migrations/', import.meta.url);

/** Brings the database up to date, first keeping a copy that the previous version can open. */
export function migrate(sqlite: Sqlite.Database, folder: URL = MIGRATIONS): void {
  const files = readdirSync(folder)
    .filter((name) => name.endsWith('.sql'))
    .sort();
  const version = sqlite.pragma('user_version', { simple: true }) as number;
  if (version > files.length) {
    throw new Error(
      `${sqlite.name} has format ${version}, written by a newer oz-runtime; this one reads up to ${files.length}. ` +
        `Upgrade, or roll back by putting ${sqlite.name}.v${files.length} in its place.`,
    );
  }
  if (version === files.length) return;

  if (version > 0) {
    const copy = `${sqlite.name}.v${version}`;
    rmSync(copy, { force: true });
    sqlite.prepare('VACUUM INTO ?').run(copy);
    chmodSync(copy, 0o600);
  }
  sqlite.transaction(() => {
    for (const name of files.slice(version)) sqlite.exec(readFileSync(new URL(name, folder), 'utf8'));
    sqlite.pragma(`user_version = ${files.length}`);
  })();
}
