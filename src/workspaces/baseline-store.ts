import type { Cipher } from '../db/cipher.js';
import type { Database } from '../db/database.js';
import type { Baseline, FileStates } from './baseline.js';

/** The `workspace_baselines` table. Its rows are encrypted, and are erased with the run's secrets. */
export class BaselineStore {
  constructor(
    private readonly db: Database,
    private readonly cipher: Cipher,
  ) {}

  find(key: number): Baseline | undefined {
    const row = this.db.sql<{ baseline: Buffer }>('SELECT baseline FROM workspace_baselines WHERE key = ?').get(key);
    if (!row) return undefined;
    const stored = this.#open(row.baseline) as Baseline;
    return {
      ...stored,
      repositories: new Map(stored.repositories),
      files: new Map(stored.files),
      fromImage: new Set(stored.fromImage),
      checkOutputs: new Map(stored.checkOutputs),
    };
  }

  save(key: number, baseline: Baseline): void {
    const upsert = `INSERT INTO workspace_baselines (key, baseline) SELECT key, ? FROM secrets WHERE key = ?
      ON CONFLICT DO UPDATE SET baseline = excluded.baseline`;
    this.db.sql(upsert).run(this.#seal(baseline), key);
  }

  /** The files as they were when checks began, if those checks are not known to have ended. */
  beforeChecks(key: number): FileStates | undefined {
    const query = 'SELECT before_checks FROM workspace_baselines WHERE key = ? AND before_checks IS NOT NULL';
    const row = this.db.sql<{ before_checks: Buffer }>(query).get(key);
    return row && new Map(this.#open(row.before_checks) as [string, string][]);
  }

  setBeforeChecks(key: number, files: FileStates | undefined): void {
    this.db
      .sql('UPDATE workspace_baselines SET before_checks = ? WHERE key = ?')
      .run(files ? this.#seal(files) : null, key);
  }

  /** Maps and sets are stored as lists. */
  #seal(value: unknown): Buffer {
    const asLists = (_key: string, node: unknown): unknown =>
      node instanceof Map || node instanceof Set ? [...node] : node;
    return this.cipher.encrypt(JSON.stringify(value, asLists));
  }

  #open(sealed: Buffer): unknown {
    return JSON.parse(this.cipher.decrypt(sealed));
  }
}
