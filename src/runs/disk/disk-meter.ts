import { steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { isStorageFailure } from '../../db/database.js';
import type { EngineDisk } from '../../engine/engine.js';
import type { Core } from '../core.js';
import type { Sandboxes } from '../sandboxes/sandboxes.js';
import { type Filler, findFiller, type Measurement } from './filler.js';
import { freeSpace } from './free-space.js';

/** How long a sandbox counts as the filler after the measurement that showed it. */
const FILLER_MS = 1000;
const RETRY_MS = 1000;
/** The baseline is stored, so that a disk that filled while the runtime was down is judged like any other. */
const BASELINE = 'disk_baseline';

interface Dependencies extends Pick<Core, 'executions' | 'logs' | 'meta' | 'log'> {
  sandboxes: Pick<Sandboxes, 'reserved'>;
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
  #filler: (Filler & { expiresAt: number }) | undefined;
  /** Infinity while a measurement is under way. */
  #nextAt = 0;

  constructor(private readonly deps: Dependencies) {
    const stored = deps.meta.get(BASELINE);
    this.#baseline = stored ? (JSON.parse(stored) as Measurement) : undefined;
    this.#freeWhenMeasured = this.#baseline?.freeBefore ?? Infinity;
  }

  /** Measures in the background if that is due. */
  observe(disk: EngineDisk, folder: string, free: number): void {
    const differsFrom = (then: number): boolean =>
      Math.abs(then - free) >= Math.max(then / 4, this.deps.settings.min_free_space / 16);
    // Room that comes back can be taken again before it is measured, and that loss must count too.
    if (this.#baseline && free > this.#baseline.freeBefore && differsFrom(this.#baseline.freeBefore)) {
      this.#baseline = { sizes: this.#baseline.sizes, freeBefore: free, freeAfter: free, isRaised: true };
      this.#freeWhenMeasured = Infinity;
    }
    if (differsFrom(this.#freeWhenMeasured) && steadyNow() >= this.#nextAt) void this.#measure(disk, folder, free);
  }

  /** Returns the filler and forgets it, unless so much more space has gone that another run may have taken it. */
  takeFiller(free: number): Filler | undefined {
    const filler = this.#filler;
    if (!filler || filler.expiresAt < steadyNow() || free < filler.holdsDownTo) return undefined;
    this.#filler = undefined;
    return filler;
  }

  async #measure(disk: EngineDisk, folder: string, freeBefore: number): Promise<void> {
    this.#nextAt = Infinity;
    // The disk has gone on filling with no pause, so the last answer stands until this one is there.
    if (this.#filler && this.#filler.expiresAt >= steadyNow()) this.#filler.expiresAt = Infinity;
    const baseline = this.#baseline;
    try {
      const { measurement, filler } = await this.#compare(disk, folder, freeBefore, baseline);
      this.#filler = filler && { ...filler, expiresAt: steadyNow() + FILLER_MS };
      this.#nextAt = 0;
      if (this.#baseline !== baseline) return;
      this.#freeWhenMeasured = freeBefore;
      // Sizes that were read while the disk was changing may already include what the next measurement must explain.
      if (baseline && Math.abs(freeBefore - measurement.freeAfter) > freeBefore / 16) return;
      this.#baseline = measurement;
      this.deps.meta.set(BASELINE, JSON.stringify(measurement));
    } catch (err) {
      if (isStorageFailure(err)) return;
      this.deps.log.debug({ err }, 'cannot measure the sandboxes');
      this.#filler = undefined;
      this.#nextAt = steadyNow() + RETRY_MS;
    }
  }

  /** Deleted files are slow to find, so they are looked for only if nothing else explains a loss on a low disk. */
  async #compare(
    disk: EngineDisk,
    folder: string,
    freeBefore: number,
    baseline: Measurement | undefined,
  ): Promise<{ measurement: Measurement; filler?: Filler }> {
    const measure = async (withDeletedFiles: boolean): Promise<{ measurement: Measurement; filler?: Filler }> => {
      const measurement = {
        freeBefore,
        sizes: await this.#sizes(disk, withDeletedFiles),
        freeAfter: freeSpace(folder),
      };
      return { measurement, filler: baseline && findFiller(baseline, measurement) };
    };
    const listed = await measure(false);
    const isLowAndFalling = freeBefore < Math.min(this.deps.settings.min_free_space * 4, baseline?.freeBefore ?? 0);
    return !listed.filler && isLowAndFalling ? measure(true) : listed;
  }

  async #sizes(disk: EngineDisk, withDeletedFiles: boolean): Promise<Measurement['sizes']> {
    const { executions, logs, sandboxes } = this.deps;
    const keys = new Map(executions.withSandbox().map(({ key, sandbox }) => [sandbox, key]));
    // A standby may hold a whole workspace, which must not count as its run's growth when it is launched.
    const names = [...new Set([...keys.keys(), ...sandboxes.reserved()])];
    if (names.length === 0) return {};
    const sizes: Measurement['sizes'] = {};
    for (const [sandbox, files] of await disk.usage(names, { withDeletedFiles })) {
      const key = keys.get(sandbox);
      sizes[sandbox] = files + (key === undefined ? 0 : Math.min(logs.state(key).length, disk.logLimit ?? 0));
    }
    return sizes;
  }
}
