import { readdirSync, renameSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type Sqlite from 'better-sqlite3';
import { formatSize } from '../text/size.js';

/** A copy holds encrypted secrets that the database itself soon erases, so it is not kept for long. */
export const COPY_LIFETIME_HOURS = 24;
const COPY_SUFFIX = /^\.v(\d+)(\.partial)?$/;

interface Copy {
  path: string;
  version: number;
  isWhole: boolean;
}

function copiesOf(database: string): Copy[] {
  const [folder, prefix] = [dirname(database), basename(database)];
  return readdirSync(folder).flatMap((name) => {
    const match = name.startsWith(prefix) && COPY_SUFFIX.exec(name.slice(prefix.length));
    return match ? { path: join(folder, name), version: Number(match[1]), isWhole: !match[2] } : [];
  });
}

/** The copy may take half of the free space at most, which leaves room for the migration and for running agents. */
function checkFreeSpace(sqlite: Sqlite.Database): void {
  const pragma = (name: string): number => sqlite.pragma(name, { simple: true }) as number;
  const needed = 2 * (pragma('page_count') - pragma('freelist_count')) * pragma('page_size');
  const { bavail, bsize } = statfsSync(dirname(sqlite.name));
  if (bavail * bsize >= needed) return;
  throw new Error(
    `The upgrade first copies ${sqlite.name}, which needs ${formatSize(needed)} free, and the disk has ` +
      `${formatSize(bavail * bsize)}. Nothing was changed. Free some space, or start once with ` +
      '`serve --skip-upgrade-copy`, after which only a backup can take you back to the older version.',
  );
}

/** Copies the database as it is before a migration, and returns the copy's path. Only a whole copy gets that name. */
export function makeUpgradeCopy(sqlite: Sqlite.Database, version: number): string {
  const path = `${sqlite.name}.v${version}`;
  const partial = `${path}.partial`;
  for (const earlier of [path, partial]) rmSync(earlier, { force: true });
  checkFreeSpace(sqlite);
  try {
    writeFileSync(partial, '', { mode: 0o600 });
    sqlite.prepare('VACUUM INTO ?').run(partial);
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
  return path;
}

/** The path of the newest copy that a runtime can open if it reads formats up to `version`. */
export function findUpgradeCopy(database: string, version: number): string | undefined {
  const usable = copiesOf(database).filter((copy) => copy.isWhole && copy.version <= version);
  return usable.sort((a, b) => b.version - a.version)[0]?.path;
}

export function removeExpiredUpgradeCopies(database: string): void {
  for (const { path, isWhole } of copiesOf(database)) {
    // The distance counts in both directions, so that a clock that was set back cannot keep a copy for good.
    const hours = Math.abs(Date.now() - statSync(path).mtimeMs) / 3_600_000;
    if (!isWhole || hours >= COPY_LIFETIME_HOURS) rmSync(path, { force: true });
  }
}
