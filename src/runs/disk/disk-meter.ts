import { steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { EngineDisk } from '../../engine/engine.js';
import type { Core } from '../core.js';
import { type Filler, findFiller, findFillerAtStart, type Sizes } from './filler.js';

/** How long a sandbox counts as the filler after the measurement that showed it. */
const FILLER_MS = 5000;
const RETRY_MS = 1000;

interface Dependencies extends Pick<Core, 'executions' | 'logs' | 'log'> {
  settings: Pick<Settings, 'min_free_space'>;
}

/**
 * Finds out which sandbox is filling the disk. Measuring sandboxes is slow, so it is done only each time that another
 * quarter of the free space has gone. That is rare on a quiet disk, and has the answer ready when a disk runs out.
 */
export class DiskMeter {
  #sizes: Sizes | undefined;
  /** The most that has been free since the last measurement began. */
  #mostFree = 0;
  #filler: (Filler & { expiresAt: number }) | undefined;
  /** Infinity while a measurement is under way. */
  #nextAt = 0;

  constructor(private readonly deps: Dependencies) {}

  /** Takes note of the free space, and measures in the background if that is due. */
  observe(disk: EngineDisk, free: number): void {
    this.#mostFree = Math.max(this.#mostFree, free);
    const lost = this.#mostFree - free;
    const isDue = !this.#sizes || lost >= Math.max(this.#mostFree / 4, this.deps.settings.min_free_space / 16);
    if (isDue && steadyNow() >= this.#nextAt) void this.#measure(disk, free, lost);
  }

  /** Returns the filler, if one is known, and forgets it. */
  takeFiller(): Filler | undefined {
    const filler = this.#filler;
    this.#filler = undefined;
    return filler && filler.expiresAt > steadyNow() ? filler : undefined;
  }

  async #measure(disk: EngineDisk, free: number, lost: number): Promise<void> {
    const { log, settings } = this.deps;
    const mostFree = this.#mostFree;
    this.#nextAt = Infinity;
    this.#mostFree = free;
    // The disk is still filling, so the last answer stands until this one is there.
    if (this.#filler && this.#filler.expiresAt > steadyNow()) this.#filler.expiresAt = Infinity;
    try {
      const sizes = await this.#sizesOfExecutions(disk);
      const filler = this.#sizes
        ? findFiller(this.#sizes, sizes, lost)
        : findFillerAtStart(sizes, settings.min_free_space);
      this.#filler = filler && { ...filler, expiresAt: steadyNow() + FILLER_MS };
      this.#sizes = sizes;
      this.#nextAt = 0;
    } catch (err) {
      log.debug({ err }, 'cannot measure the sandboxes');
      if (this.#filler) this.#filler.expiresAt = Math.min(this.#filler.expiresAt, steadyNow() + FILLER_MS);
      this.#mostFree = Math.max(this.#mostFree, mostFree);
      this.#nextAt = steadyNow() + RETRY_MS;
    }
  }

  async #sizesOfExecutions(disk: EngineDisk): Promise<Sizes> {
    const { executions, logs } = this.deps;
    const owners = executions.withSandbox();
    const usage = owners.length > 0 ? await disk.usage() : undefined;
    const sizes = new Map<string, number>();
    for (const { key, sandbox } of owners) {
      const files = usage?.get(sandbox);
      if (files !== undefined) sizes.set(sandbox, files + Math.min(logs.state(key).length, disk.logLimit ?? 0));
    }
    return sizes;
  }
}
