import { readdirSync, readFileSync, rmSync } from 'node:fs';
import type Sqlite from 'better-sqlite3';
import { COPY_LIFETIME_HOURS, findUpgradeCopy, makeUpgradeCopy } from './upgrade-copy.js';

const MIGRATIONS = new URL('../../migrations/', import.meta.url);

export interface MigrationOptions {
  folder?: URL;
  skipUpgradeCopy?: boolean;
}

function newerFormatError(database: string, version: number, supported: number): Error {
  const copy = findUpgradeCopy(database, supported);
  const wayBack = copy
    ? `roll back by moving ${copy} into its place, which loses what was recorded since that copy was made.`
    : `restore a backup from before the upgrade. No copy is left to roll back to: an upgrade keeps one for ${COPY_LIFETIME_HOURS} hours.`;
  return new Error(
    `${database} has format ${version}, written by a newer oz-runtime; this one reads up to ${supported}. ` +
      `Upgrade, or ${wayBack}`,
  );
}

/** Brings the database up to date, first keeping a copy that the previous version can open. */
export function migrate(
  sqlite: Sqlite.Database,
  { folder = MIGRATIONS, skipUpgradeCopy }: MigrationOptions = {},
): void {
  const files = readdirSync(folder)
    .filter((name) => name.endsWith('.sql'))
    .sort();
  const version = sqlite.pragma('user_version', { simple: true }) as number;
  if (version > files.length) throw newerFormatError(sqlite.name, version, files.length);
  if (version === files.length) return;

  const copy = version > 0 && !skipUpgradeCopy ? makeUpgradeCopy(sqlite, version) : undefined;
  try {
    sqlite.transaction(() => {
      for (const name of files.slice(version)) sqlite.exec(readFileSync(new URL(name, folder), 'utf8'));
      sqlite.pragma(`user_version = ${files.length}`);
    })();
  } catch (error) {
    // The database is as it was, and the older version that goes on using it may never remove the copy.
    if (copy) rmSync(copy);
    throw error;
  }
}
