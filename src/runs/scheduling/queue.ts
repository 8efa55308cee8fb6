import { statfsSync } from 'node:fs';
import { formatSize } from '../../config/quantities.js';
import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import type { Meta } from '../../db/meta.js';
import type { Execution } from '../store/execution.js';
import type { Executions } from '../store/executions.js';
import type { EngineHealth } from './engine-health.js';

/** Docker's bridge takes about a thousand containers. */
const MOST_RUNS = 900;

/** Queued executions, oldest first, but for those that wait for an older one of their run. */
const READY = `WHERE state = 'queued' AND NOT EXISTS (
  SELECT 1 FROM executions older WHERE older.run_id = executions.run_id AND older.key < executions.key
  AND +older.state != 'finished') ORDER BY key LIMIT ?`;

interface Dependencies {
  db: Database;
  meta: Meta;
  executions: Executions;
  engineHealth: EngineHealth;
  settings: Pick<Settings, 'max_runs' | 'min_free_space' | 'data_dir'>;
}

/** Decides which queued executions may start. The queue itself is the table, so its length costs no memory. */
export class Queue {
  constructor(private readonly deps: Dependencies) {}

  /** Undefined until the engine has said how much memory it has. */
  get capacity(): number | undefined {
    const { engineHealth, settings } = this.deps;
    return (
      settings.max_runs ??
      (engineHealth.facts && Math.min(Math.max(Math.floor(engineHealth.facts.memory / 2 ** 31), 1), MOST_RUNS))
    );
  }

  get draining(): boolean {
    return this.deps.meta.get('draining') !== undefined;
  }

  /** Stops launches, or lets them go on. It lasts across restarts. */
  async setDraining(draining: boolean, by: string): Promise<void> {
    const { db, meta } = this.deps;
    await db.commit(() => (draining ? meta.set('draining', by) : meta.delete('draining')));
    this.admit();
  }

  /** Why nothing can be launched now, other than a full house or a drain. */
  obstacles(): string[] {
    const { engineHealth, settings } = this.deps;
    const folders = [settings.data_dir, ...(engineHealth.facts?.storagePath ? [engineHealth.facts.storagePath] : [])];
    const low = folders.find((folder) => freeSpace(folder) < settings.min_free_space);
    const engineProblem = engineHealth.facts ? engineHealth.unsafe : engineHealth.problem;
    return [
      ...(engineProblem ? [engineProblem] : []),
      ...(low
        ? [`The disk of ${low} has less than ${formatSize(settings.min_free_space)} free (min_free_space).`]
        : []),
    ];
  }

  admit(): void {
    const { db, executions } = this.deps;
    const free = this.#freeSlots();
    if (free <= 0 || !this.#isOpen()) return;
    db.transaction(() => {
      for (const execution of this.#ready(free))
        executions.update(execution, { state: 'starting' }, { type: 'admitted' });
    });
  }

  /** Whether an execution lacks only a slot, beyond those that stopping agents will free. */
  isShortOfSlots(): boolean {
    if (!this.#isOpen()) return false;
    const stopping = this.deps.db
      .sql<{ count: number }>(
        "SELECT count(*) AS count FROM executions WHERE state IN ('starting', 'running') AND stop_reason IS NOT NULL",
      )
      .get();
    const coming = (stopping?.count ?? 0) + Math.max(this.#freeSlots(), 0);
    return this.#ready(coming + 1).length > coming;
  }

  #isOpen(): boolean {
    return this.deps.executions.count('queued') > 0 && !this.draining && this.obstacles().length === 0;
  }

  #freeSlots(): number {
    const { executions } = this.deps;
    return (this.capacity ?? 0) - executions.count('starting') - executions.count('running');
  }

  #ready(limit: number): Execution[] {
    return this.deps.executions.select(READY, limit);
  }
}

function freeSpace(folder: string): number {
  try {
    const { bavail, bsize } = statfsSync(folder);
    return bavail * bsize;
  } catch {
    // The engine's folder may be one that this user cannot look at.
    return Infinity;
  }
}
