import type { Database } from '../db/database.js';
import type { Baseline, FileStates } from './baseline.js';

/** Maps and sets are stored as lists. */
const toJson = (value: unknown): string =>
  JSON.stringify(value, (_key, node: unknown) => (node instanceof Map || node instanceof Set ? [...node] : node));

/** The `workspace_baselines` table. A row goes with the execution's hold on its workspace. */
export class BaselineStore {
  constructor(private readonly db: Database) {}

  find(key: number): Baseline | undefined {
    const row = this.db.sql<{ baseline: string }>('SELECT baseline FROM workspace_baselines WHERE key = ?').get(key);
    if (!row) return undefined;
    const stored = JSON.parse(row.baseline) as Baseline;
    return {
      ...stored,
      repositories: new Map(stored.repositories),
      files: new Map(stored.files),
      fromImage: new Set(stored.fromImage),
      checkOutputs: new Map(stored.checkOutputs),
    };
  }

  save(key: number, baseline: Baseline): void {
    const upsert = `INSERT INTO workspace_baselines (key, baseline) SELECT key, ? FROM holds WHERE key = ?
      ON CONFLICT DO UPDATE SET baseline = excluded.baseline`;
    this.db.sql(upsert).run(toJson(baseline), key);
  }

  /** The files as they were when checks began, if those checks are not known to have ended. */
  beforeChecks(key: number): FileStates | undefined {
    const query = 'SELECT before_checks FROM workspace_baselines WHERE key = ? AND before_checks IS NOT NULL';
    const row = this.db.sql<{ before_checks: string }>(query).get(key);
    return row && new Map(JSON.parse(row.before_checks) as [string, string][]);
  }

  setBeforeChecks(key: number, files: FileStates | undefined): void {
    this.db
      .sql('UPDATE workspace_baselines SET before_checks = ? WHERE key = ?')
      .run(files ? toJson(files) : null, key);
  }
}
