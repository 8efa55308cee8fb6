import { steadyNow } from '../async/timers.js';
import type { Prebuild } from '../config/prebuilds.js';
import type { Settings } from '../config/settings.js';
import type { RunServices } from '../runs/feature.js';
import type { NamedShape, ShapeRequest } from '../runs/sandboxes/shape-request.js';
import type { Standby } from '../runs/sandboxes/standby.js';
import { imageIdsOf } from '../runs/sandboxes/standbys.js';

export interface PreparedStandby {
  standby: Standby;
  builtAt: number;
}

/** The standbys of one prebuild in one shape. */
export interface Pool {
  prebuild: Prebuild;
  shapeName: string;
  request: ShapeRequest;
  usedAt: number;
  /** Oldest first. One that is `replaced` serves until its successor is there. */
  ready: (PreparedStandby & { imageIds: string; replaced?: boolean })[];
}

interface Dependencies {
  runs: Pick<RunServices, 'standbys'>;
  settings: Pick<Settings, 'standbys' | 'max_standbys' | 'standby_ttl'>;
}

/** Keeps standbys in which a prebuild has been built, for an engine that cannot make an image of one. */
export class PreparedStandbys {
  /** The most recently used comes first. */
  #pools: Pool[] = [];

  constructor(private readonly deps: Dependencies) {}

  /** Notes that runs of the prebuild use this shape. */
  want(prebuild: Prebuild, shapeName: string, request: ShapeRequest): Pool {
    const known = this.#poolsOf(prebuild).find((pool) => pool.shapeName === shapeName);
    const pool = known ?? { prebuild, shapeName, request, usedAt: 0, ready: [] };
    pool.usedAt = steadyNow();
    this.#pools = [pool, ...this.#pools.filter((other) => other !== pool)];
    return pool;
  }

  /** Takes the newest standby for a run. Those made from other images than the run's are dropped. */
  take(prebuild: Prebuild, { name, shape }: NamedShape, request: ShapeRequest): PreparedStandby | undefined {
    const pool = this.want(prebuild, name, request);
    const oldest = Date.now() - prebuild.max_age;
    this.#drop(pool, ({ imageIds, builtAt }) => imageIds !== imageIdsOf(shape) || builtAt < oldest);
    return pool.ready.pop();
  }

  /** Keeps a standby in place of the oldest, if its pool is still wanted. */
  add(pool: Pool, { shape }: NamedShape, prepared: PreparedStandby): void {
    pool.ready.push({ ...prepared, imageIds: imageIdsOf(shape) });
    const { standby } = prepared;
    void standby.firstOutput.then(() => this.#drop(pool, (one) => one.standby === standby));
    const kept = this.#pools.includes(pool) ? pool.ready.slice(-this.#size) : [];
    this.#drop(pool, (one) => !kept.includes(one));
  }

  /** The pool that needs a standby most, if any does. */
  incomplete(prebuild: Prebuild): Pool | undefined {
    const oldest = Date.now() - prebuild.refresh;
    const countOf = ({ ready }: Pool): number => ready.filter((one) => !one.replaced && one.builtAt > oldest).length;
    return this.#poolsOf(prebuild)
      .filter((pool) => countOf(pool) < this.#size)
      .sort((a, b) => countOf(a) - countOf(b))[0];
  }

  hasPools(prebuild: Prebuild): boolean {
    return this.#poolsOf(prebuild).length > 0;
  }

  count(prebuild: Prebuild): number {
    return this.#poolsOf(prebuild).flatMap(({ ready }) => ready).length;
  }

  replaceAll(prebuild: Prebuild): void {
    for (const one of this.#poolsOf(prebuild).flatMap(({ ready }) => ready)) one.replaced = true;
  }

  /** Drops the standbys that are too old, and the pools that are no longer wanted. Each prebuild keeps its latest pool. */
  expire(): void {
    const { max_standbys, standby_ttl } = this.deps.settings;
    const isKept = (pool: Pool, index: number): boolean =>
      pool === this.#poolsOf(pool.prebuild)[0] ||
      (pool.usedAt > steadyNow() - standby_ttl && (index + 1) * this.#size <= max_standbys);
    const kept = this.#pools.filter(isKept);
    for (const pool of this.#pools)
      this.#drop(pool, ({ builtAt }) => !kept.includes(pool) || builtAt < Date.now() - pool.prebuild.max_age);
    this.#pools = kept;
  }

  async discardAll(): Promise<void> {
    const all = this.#pools.flatMap(({ ready }) => ready.splice(0));
    await Promise.all(all.map(({ standby }) => this.deps.runs.standbys.discard(standby)));
  }

  /** A prebuild is of no use here without a standby, so it has one even if plain standbys are off. */
  get #size(): number {
    return Math.max(this.deps.settings.standbys, 1);
  }

  #poolsOf(prebuild: Prebuild): Pool[] {
    return this.#pools.filter((pool) => pool.prebuild === prebuild);
  }

  #drop(pool: Pool, isDropped: (one: Pool['ready'][number]) => boolean): void {
    const dropped = pool.ready.filter(isDropped);
    pool.ready = pool.ready.filter((one) => !dropped.includes(one));
    for (const { standby } of dropped) void this.deps.runs.standbys.discard(standby);
  }
}
