import type { Database } from '../../db/database.js';
import type { Engine } from '../../engine/engine.js';
import { takeFingerprint } from '../../workspaces/fingerprint.js';

export interface Baseline {
  /** Null if the workspace could not be listed. */
  fingerprint: string | null;
  taken: 'launch' | 'first_hook';
  /** What the last comparison found. `checking` is an unchanged workspace that checks are writing to. */
  state: 'unchanged' | 'changed' | 'checking';
}

/** Stores the fingerprint that each read-only workspace must keep. */
export class Baselines {
  /** The executions whose checks this process started. */
  readonly #checking = new Set<number>();

  constructor(
    private readonly db: Database,
    private readonly engine: Engine,
  ) {}

  find(key: number): Baseline | undefined {
    return this.db.sql<Baseline>('SELECT fingerprint, taken, state FROM baselines WHERE key = ?').get(key);
  }

  async atLaunch(key: number, sandbox: string): Promise<void> {
    const found = await takeFingerprint(this.engine, sandbox);
    this.db.sql("INSERT OR REPLACE INTO baselines VALUES (?, ?, 'launch', 'unchanged')").run(key, found);
    await this.db.durable();
  }

  /** If several hooks come at once, the first fingerprint to be taken is kept. No hook is answered before that. */
  async atFirstHook(key: number, sandbox: string): Promise<void> {
    if (this.find(key)?.taken !== 'launch') return;
    const update = "fingerprint = ?, taken = 'first_hook', state = 'unchanged' WHERE key = ? AND taken = 'launch'";
    this.db.sql(`UPDATE baselines SET ${update}`).run(await takeFingerprint(this.engine, sandbox), key);
    await this.db.durable();
  }

  async compare(key: number, sandbox: string): Promise<void> {
    await this.afterChecks(key, sandbox);
    const found = await takeFingerprint(this.engine, sandbox);
    this.db
      .sql("UPDATE baselines SET state = iif(fingerprint IS ?, 'unchanged', 'changed') WHERE key = ?")
      .run(found, key);
  }

  /** A workspace that has changed keeps its baseline, so that the checks' writes never hide the agent's change. */
  async beforeChecks(key: number): Promise<void> {
    this.db.sql("UPDATE baselines SET state = 'checking' WHERE key = ? AND state = 'unchanged'").run(key);
    this.#checking.add(key);
    await this.db.durable();
  }

  async afterChecks(key: number, sandbox: string): Promise<void> {
    this.#checking.delete(key);
    if (this.find(key)?.state !== 'checking') return;
    this.db
      .sql("UPDATE baselines SET fingerprint = ?, state = 'unchanged' WHERE key = ? AND state = 'checking'")
      .run(await takeFingerprint(this.engine, sandbox), key);
  }

  /** If a restart cut checks off, this adds their writes to the baseline before the agent can write anything. */
  async beforeAgent(key: number, sandbox: string): Promise<void> {
    if (!this.#checking.has(key)) await this.afterChecks(key, sandbox);
  }
}
