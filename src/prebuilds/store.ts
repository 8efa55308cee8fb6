import { hash } from 'node:crypto';
import type { Prebuild } from '../config/prebuilds.js';
import type { Database } from '../db/database.js';

/** What a build measured. Times are milliseconds. */
export interface Measures {
  /** The size of the files that it wrote. */
  bytes: number;
  /** How long the clone and the set-up took, which is what a run with no prebuild waits for. */
  firstMs: number;
  /** How long the set-up took when it was run again, which is what a run with the prebuild waits for. */
  repeatMs: number;
}

/** A build that succeeded. It is stored as JSON. */
export interface Build extends Measures {
  builtAt: number;
  /** The task image that it began from. */
  baseImageId: string;
  /** The image that it became. There is none where each standby is prepared instead. */
  imageId?: string;
}

/** It is stored as JSON. */
export interface BuildFailure {
  at: number;
  message: string;
  /** How many builds in a row have failed. */
  count: number;
}

export interface BuildRecord {
  build?: Build;
  failure?: BuildFailure;
}

/** A hash of what decides a build's contents. Variables count only by name, so that rotating a token keeps the build. */
function definitionOf({ image, repos, setup, environment, access }: Prebuild): string {
  return hash('sha256', JSON.stringify([image, repos, setup, environment.map(({ name }) => name), access]));
}

/** Keeps the last good build of each prebuild, and how its last attempt ended. */
export class PrebuildStore {
  constructor(private readonly db: Database) {}

  /** It is empty if the prebuild's settings have changed since. */
  find(prebuild: Prebuild): BuildRecord {
    const row = this.db
      .sql<Record<keyof BuildRecord, string | null>>(
        'SELECT build, failure FROM prebuilds WHERE name = ? AND definition = ?',
      )
      .get(prebuild.name, definitionOf(prebuild));
    return {
      build: row?.build ? (JSON.parse(row.build) as Build) : undefined,
      failure: row?.failure ? (JSON.parse(row.failure) as BuildFailure) : undefined,
    };
  }

  logOf(prebuild: Prebuild): string {
    const select = this.db.sql<{ log: string }>('SELECT log FROM prebuilds WHERE name = ? AND definition = ?');
    return select.get(prebuild.name, definitionOf(prebuild))?.log ?? '';
  }

  save(prebuild: Prebuild, { build, failure }: BuildRecord, log: string): Promise<unknown> {
    const json = [build, failure].map((value) => (value ? JSON.stringify(value) : null));
    const upsert = this.db.sql('INSERT OR REPLACE INTO prebuilds VALUES (?, ?, ?, ?, ?)');
    return this.db.commit(() => upsert.run(prebuild.name, definitionOf(prebuild), ...json, log));
  }

  keepOnly(prebuilds: Prebuild[]): void {
    const names = JSON.stringify(prebuilds.map(({ name }) => name));
    this.db.sql('DELETE FROM prebuilds WHERE name NOT IN (SELECT value FROM json_each(?))').run(names);
  }
}
