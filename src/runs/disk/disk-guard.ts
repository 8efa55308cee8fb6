import { steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Core } from '../core.js';
import type { Workspaces } from '../sandboxes/workspaces.js';
import { idsOf } from '../store/execution.js';
import type { DiskMeter } from './disk-meter.js';
import type { Filler } from './filler.js';
import { freeSpace } from './free-space.js';

/** How often `check` must be called. */
export const DISK_CHECK_MS = 100;
/** How long a filler's files may stay while its log and its diff are saved. */
const SAVING_MS = 30_000;

interface Dependencies extends Pick<Core, 'engine' | 'engineHealth' | 'executions' | 'log'> {
  diskMeter: DiskMeter;
  workspaces: Workspaces;
  settings: Pick<Settings, 'min_free_space' | 'data_dir'>;
}

/** Kills a run that is filling the sandboxes' disk once half of `min_free_space` is left, and removes its files. */
export class DiskGuard {
  #lastFree = 0;
  /** The execution that was last killed, until its files are gone. */
  #killed: { key: number; removeAt: number } | undefined;

  constructor(private readonly deps: Dependencies) {}

  async check(): Promise<void> {
    const { diskMeter, engine, engineHealth, settings } = this.deps;
    // The engine counts as up only after a reconciliation, which may take longer than a disk has left.
    const facts = engineHealth.lastFacts;
    if (!engine.disk || !facts || settings.min_free_space === 0) return;
    // A runtime in a container cannot see the engine's folder, but its data folder is a volume on the same disk.
    const folder = facts.storagePath ?? settings.data_dir;
    const free = freeSpace(folder);
    if (free === Infinity) return;
    const justLost = Math.max(this.#lastFree - free, 0);
    this.#lastFree = free;
    diskMeter.observe(engine.disk, folder, free);

    if (this.#killed) return this.#removeIfDue(this.#killed, free);
    const filler = free - justLost < settings.min_free_space / 2 ? diskMeter.takeFiller(free) : undefined;
    if (filler) await this.#kill(filler, free);
  }

  /** The filler may also be a check that runs after the agent's exit, or the kept files of an agent that has exited. */
  async #kill({ sandbox, bytes }: Filler, free: number): Promise<void> {
    const { engine, executions, log } = this.deps;
    const execution = executions.findBySandbox(sandbox);
    if (!execution) return;
    log.warn({ ...idsOf(execution), bytes, free }, 'a run is filling the disk, and is stopped');
    this.#killed = { key: execution.key, removeAt: steadyNow() + SAVING_MS };
    executions.updateOrDefer(execution, {}, { type: 'filled_disk', bytes, free_bytes: free });
    executions.requestStop(execution.key, 'disk_full', { force: true });
    await engine.sandboxes.signal(sandbox, 'SIGKILL');
  }

  /** On a disk that is all but full nothing can be saved, and no execution can even end, so the files go at once. */
  async #removeIfDue({ key, removeAt }: { key: number; removeAt: number }, free: number): Promise<void> {
    const { executions, settings, workspaces } = this.deps;
    const execution = executions.findByKey(key);
    if (execution?.sandbox) {
      const isSaved = execution.state === 'finished' && workspaces.heldUntil(key) !== Infinity;
      if (!isSaved && steadyNow() < removeAt && free > settings.min_free_space / 16) return;
      // A removal that keeps failing is left to the sweep, so that other runs are still watched.
      if (steadyNow() >= removeAt) this.#killed = undefined;
      await workspaces.discard(execution);
    }
    this.#killed = undefined;
  }
}
