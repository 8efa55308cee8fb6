import { randomBytes } from 'node:crypto';
import type { Database } from '../../db/database.js';
import { Conflict } from '../verification/verdicts.js';
import type { Bundle, Entry } from './bundle.js';
import type { PresetKind } from './presets.js';

export const MOST_SHARES = 200;

export interface Share {
  id: string;
  shared_at: number;
  shared_by: string;
  /** The newest version of each name that it holds, as `name@2`. */
  contents: Record<PresetKind, string[]>;
}

function newest(entries: Entry[]): string[] {
  const versions = new Map(
    entries.toSorted((a, b) => a.version - b.version).map(({ name, version }) => [name, version]),
  );
  return [...versions].map(([name, version]) => `${name}@${version}`).sort();
}

/** Copies of bundles, each open to whoever has its id. */
export class Shares {
  constructor(private readonly db: Database) {}

  /** Newest first. */
  list(): Share[] {
    return this.db
      .sql<Share & { contents: string }>('SELECT id, shared_at, shared_by, contents FROM shares ORDER BY rowid DESC')
      .all()
      .map((row) => ({ ...row, contents: JSON.parse(row.contents) as Share['contents'] }));
  }

  async add(bundle: Bundle, by: string): Promise<Share> {
    if (this.list().length >= MOST_SHARES)
      throw new Conflict(`There are ${MOST_SHARES} shares, the limit. Revoke one first.`);
    const contents = { contracts: newest(bundle.contracts), verifiers: newest(bundle.verifiers) };
    // In hex, since an id that began with a dash would read as an option on a command line.
    const share = { id: randomBytes(20).toString('hex'), shared_at: Date.now(), shared_by: by, contents };
    this.db
      .sql('INSERT INTO shares VALUES (?, ?, ?, ?, ?)')
      .run(share.id, share.shared_at, by, JSON.stringify(contents), JSON.stringify(bundle));
    await this.db.durable();
    return share;
  }

  /** The bundle's JSON. */
  read(id: string): string | undefined {
    return this.db.sql<{ bundle: string }>('SELECT bundle FROM shares WHERE id = ?').get(id)?.bundle;
  }

  /** Says whether there was such a share. */
  revoke(id: string): Promise<boolean> {
    return this.db.commit(() => this.db.sql('DELETE FROM shares WHERE id = ?').run(id).changes > 0);
  }
}
