import { steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { isStorageFailure } from '../../db/database.js';
import type { EngineDisk } from '../../engine/engine.js';
import type { Core } from '../core.js';
import { type Filler, findFiller, type Measurement } from './filler.js';
import { freeSpace } from './free-space.js';

/** A longer gap between two measurements means that the disk was not filling fast. */
const PAUSE_MS = 1000;
const RETRY_MS = 1000;
/** The baseline is stored, so that a disk that filled while the runtime was down is judged like any other. */
const BASELINE = 'disk_baseline';

interface Answer extends Filler {
  /** When its measurement began and ended. */
  from: number;
  to: number;
  /** The measurement before named the same sandbox, which has grown since. */
  isRepeated: boolean;
}

interface Dependencies extends Pick<Core, 'executions' | 'logs' | 'meta' | 'log'> {
  settings: Pick<Settings, 'min_free_space'>;
}

/**
 * Finds out which sandbox is filling the disk. Measuring sandboxes is slow, so it is done only each time that the free
 * space has changed by a quarter. That is rare on a quiet disk, and has the answer ready when a disk runs out.
 */
export class DiskMeter {
  /** The last measurement during which the free space held still. Later ones are compared with it. */
  #baseline: Measurement | undefined;
  #freeWhenMeasured: number;
  #answer: Answer | undefined;
  /** When the disk last lost space in a way that an earlier answer cannot account for. */
  #changedPaceAt = 0;
  /** Infinity while a measurement is under way. */
  #nextAt = 0;

  constructor(private readonly deps: Dependencies) {
    const stored = deps.meta.get(BASELINE);
    this.#baseline = stored ? (JSON.parse(stored) as Measurement) : undefined;
    this.#freeWhenMeasured = this.#baseline?.freeBefore ?? Infinity;
  }

  /** Measures in the background if that is due. `justLost` is the space that has gone since the last call. */
  observe(disk: EngineDisk, folder: string, free: number, justLost: number): void {
    const now = steadyNow();
    const starts = this.#hasChanged(free) && now >= this.#nextAt;
    const hadPaused = starts && now - (this.#answer?.to ?? now) > PAUSE_MS;
    if (hadPaused || justLost > free) this.#changedPaceAt = now;
    if (starts) void this.#measure(disk, folder, free);
  }

  /**
   * Returns the filler, if one is known, and forgets it. More space may have gone since it was measured. Then it is
   * returned only if it has been filling the disk steadily, because otherwise another run may have taken that space.
   */
  takeFiller(free: number): Filler | undefined {
    const answer = this.#answer;
    if (!answer) return undefined;
    const isCurrent = !this.#hasChanged(free) && steadyNow() - answer.to <= PAUSE_MS;
    const isSteady = answer.isRepeated && answer.from >= this.#changedPaceAt && this.#nextAt === Infinity;
    if (!isCurrent && !isSteady) return undefined;
    this.#answer = undefined;
    return answer;
  }

  #hasChanged(free: number): boolean {
    const then = this.#freeWhenMeasured;
    return Math.abs(then - free) >= Math.max(then / 4, this.deps.settings.min_free_space / 16);
  }

  async #measure(disk: EngineDisk, folder: string, freeBefore: number): Promise<void> {
    this.#nextAt = Infinity;
    const from = steadyNow();
    try {
      const sizes = await this.#sizes(disk, freeBefore);
      const measurement = { freeBefore, sizes, freeAfter: freeSpace(folder) };
      const filler = this.#baseline && findFiller(this.#baseline, measurement);
      const last = this.#answer;
      const isRepeated = filler !== undefined && filler.sandbox === last?.sandbox && filler.bytes > last.bytes;
      this.#answer = filler && { ...filler, from, to: steadyNow(), isRepeated };
      this.#freeWhenMeasured = freeBefore;
      this.#nextAt = 0;
      // Sizes that were read while the disk was changing may already include what the next measurement must explain.
      if (this.#baseline && Math.abs(freeBefore - measurement.freeAfter) > freeBefore / 16) return;
      this.#baseline = measurement;
      this.deps.meta.set(BASELINE, JSON.stringify(measurement));
    } catch (err) {
      if (isStorageFailure(err)) return;
      this.deps.log.debug({ err }, 'cannot measure the sandboxes');
      this.#answer = undefined;
      this.#nextAt = steadyNow() + RETRY_MS;
    }
  }

  async #sizes(disk: EngineDisk, free: number): Promise<Measurement['sizes']> {
    const { executions, logs, settings } = this.deps;
    const owners = executions.withSandbox();
    if (owners.length === 0) return {};
    const names = owners.map(({ sandbox }) => sandbox);
    const usage = await disk.usage(names, { withDeletedFiles: free < settings.min_free_space * 4 });
    const sizes: Measurement['sizes'] = {};
    for (const { key, sandbox } of owners) {
      const files = usage.get(sandbox);
      if (files !== undefined) sizes[sandbox] = files + Math.min(logs.state(key).length, disk.logLimit ?? 0);
    }
    return sizes;
  }
}
