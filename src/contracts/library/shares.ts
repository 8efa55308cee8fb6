import { randomBytes } from 'node:crypto';
import type { Database } from '../../db/database.js';
import { Conflict } from '../conflict.js';
import type { Bundle, BundleEntry } from './bundle.js';
import type { PresetKind } from './presets.js';

const MAX_SHARES = 200;

export interface Share {
  id: string;
  shared_at: number;
  shared_by: string;
  /** The newest version of each name that it holds, as `name@2`. */
  contents: Record<PresetKind, string[]>;
}

function newest(entries: BundleEntry[]): string[] {
  const oldestFirst = entries.toSorted((a, b) => a.version - b.version);
  const versions = new Map(oldestFirst.map(({ name, version }) => [name, version]));
  return [...versions].map(([name, version]) => `${name}@${version}`).sort();
}

/** Published copies of bundles. Anyone who has the id of a share can read it. */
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
    if (this.list().length >= MAX_SHARES)
      throw new Conflict(`There are ${MAX_SHARES} shares, the limit. Revoke one first.`);
    const contents = { contracts: newest(bundle.contracts), verifiers: newest(bundle.verifiers) };
    // The id is in hex, since one that began with a dash would read as an option on a command line.
    const share = { id: randomBytes(20).toString('hex'), shared_at: Date.now(), shared_by: by, contents };
    this.db
      .sql('INSERT INTO shares VALUES (?, ?, ?, ?, ?)')
      .run(share.id, share.shared_at, by, JSON.stringify(contents), JSON.stringify(bundle));
    await this.db.durable();
    return share;
  }

  /** Returns a share's bundle as JSON text. */
  read(id: string): string | undefined {
    return this.db.sql<{ bundle: string }>('SELECT bundle FROM shares WHERE id = ?').get(id)?.bundle;
  }

  /** Returns false if there was no such share. */
  revoke(id: string): Promise<boolean> {
    return this.db.commit(() => this.db.sql('DELETE FROM shares WHERE id = ?').run(id).changes > 0);
  }
}
