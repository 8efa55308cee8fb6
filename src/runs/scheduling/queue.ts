import type { Settings } from '../../config/settings.js';
import { formatSize } from '../../text/size.js';
import type { Core } from '../core.js';
import { freeSpace } from '../disk/free-space.js';

/** Docker's bridge takes about a thousand containers. */
const MAX_RUNS = 900;

interface Dependencies extends Pick<Core, 'db' | 'meta' | 'executions' | 'engineHealth'> {
  settings: Pick<Settings, 'max_runs' | 'min_free_space' | 'data_dir'>;
}

/** Decides which queued executions may start. The queue itself is the table, so its length costs no memory. */
export class Queue {
  constructor(private readonly deps: Dependencies) {}

  /** How many agents may run at once. By default it is one for each 2 GiB, so it is unknown until the engine is up. */
  get capacity(): number | undefined {
    const { facts } = this.deps.engineHealth;
    return (
      this.deps.settings.max_runs ?? (facts && Math.min(Math.max(Math.floor(facts.memory / 2 ** 31), 1), MAX_RUNS))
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

  /** Why nothing can be launched now, apart from a drain or a lack of slots. */
  obstacles(): string[] {
    const { engineHealth, settings } = this.deps;
    const engineProblem = engineHealth.facts ? engineHealth.launchBlocker : engineHealth.problem;
    const obstacles = engineProblem ? [engineProblem] : [];
    const low = this.folderLowOnSpace();
    if (low)
      obstacles.push(`The disk of ${low} has less than ${formatSize(settings.min_free_space)} free (min_free_space).`);
    return obstacles;
  }

  /** A folder whose disk has less than `floor` bytes free, if there is one. */
  folderLowOnSpace(floor = this.deps.settings.min_free_space): string | undefined {
    const { engineHealth, settings } = this.deps;
    const folders = [settings.data_dir, engineHealth.facts?.storagePath];
    return folders.find((folder) => folder && freeSpace(folder) < floor);
  }

  /** Moves as many executions to `starting` as there are free slots. */
  admit(): void {
    const { db, executions } = this.deps;
    const free = this.#freeSlots();
    if (free <= 0 || !this.#hasLaunchableWork()) return;
    db.transaction(() => {
      for (const execution of executions.readyToStart(free))
        executions.update(execution, { state: 'starting' }, { type: 'admitted' });
    });
  }

  /** True if an execution lacks only a slot, even after the agents that are stopping have freed theirs. */
  isShortOfSlots(): boolean {
    const { executions } = this.deps;
    if (!this.#hasLaunchableWork()) return false;
    const slots = executions.countStopping() + Math.max(this.#freeSlots(), 0);
    return executions.readyToStart(slots + 1).length > slots;
  }

  #hasLaunchableWork(): boolean {
    return this.deps.executions.count('queued') > 0 && !this.draining && this.obstacles().length === 0;
  }

  #freeSlots(): number {
    const { executions } = this.deps;
    return (this.capacity ?? 0) - executions.count('starting') - executions.count('running');
  }
}
