import { backOff, steadyNow } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Shape } from '../../engine/sandboxes.js';
import type { Core } from '../core.js';
import type { Sandboxes } from './sandboxes.js';
import type { NamedShape } from './shape-request.js';
import { Standby } from './standby.js';

/** The base of the wait after a shape's standby has failed or died, so that a bad shape cannot keep the engine busy. */
const RETRY_MS = 2000;

/** Tells a shape from another of the same name, whose tags pointed at other images. */
export function imageIdsOf(shape: Shape): string {
  return [shape, ...shape.sidecars].map(({ image }) => image.id).join();
}

interface Pool {
  shape: Shape;
  imageIds: string;
  ready: Standby[];
  /** A refill under way that no execution has claimed. */
  refill?: Promise<void>;
  /** When an agent last launched from this shape. */
  usedAt?: number;
  /** The `warm_shapes` setting names this shape, so its standbys never expire. */
  pinned: boolean;
  failures: number;
  retryAt: number;
}

interface Dependencies extends Pick<Core, 'engine' | 'log'> {
  sandboxes: Sandboxes;
  settings: Pick<Settings, 'standbys' | 'max_standbys' | 'standby_ttl'>;
}

/** Keeps sandboxes that are made ahead of need, a few for each shape in recent use. */
export class Standbys {
  readonly #pools = new Map<string, Pool>();

  constructor(private readonly deps: Dependencies) {}

  get count(): number {
    return [...this.#pools.values()].reduce((count, { ready }) => count + ready.length, 0);
  }

  /** Resolves to a ready standby if there is one, and otherwise to one that is made now. */
  async take(named: NamedShape): Promise<{ standby: Standby; warm: boolean }> {
    const pool = this.#poolOf(named);
    const ready = pool.ready.shift();
    if (ready) return { standby: ready, warm: true };
    const { refill } = pool;
    pool.refill = undefined;
    await refill;
    const standby = pool.ready.shift() ?? (await this.make(named.shape));
    return { standby, warm: false };
  }

  /** Makes a standby that belongs to no pool. The caller must launch or discard it. */
  async make(shape: Shape, signal?: AbortSignal): Promise<Standby> {
    const { engine, sandboxes } = this.deps;
    const name = await sandboxes.make(shape, signal);
    try {
      return new Standby(name, await engine.sandboxes.attach(name));
    } catch (error) {
      void sandboxes.discard(name);
      throw error;
    }
  }

  /** Drops the standbys of one image. With `change`, their shapes are refilled as that changes them. */
  replaceImage(id: string, change?: (shape: Shape) => Shape): void {
    for (const [name, { shape, ready, usedAt }] of [...this.#pools]) {
      if (shape.image.id !== id) continue;
      for (const stale of ready.splice(0)) void this.discard(stale);
      this.#pools.delete(name);
      if (!change) continue;
      const pool = this.#poolOf({ name, shape: change(shape) });
      pool.usedAt = usedAt;
    }
  }

  /** Keeps standbys of this shape for `standby_ttl` from now. */
  markUsed(named: NamedShape): void {
    // The pool may have moved on to newer images during the launch.
    const pool = this.#pools.get(named.name) ?? this.#poolOf(named);
    pool.usedAt = steadyNow();
    pool.failures = 0;
  }

  /** Keeps standbys of this shape for good. */
  pin(named: NamedShape): void {
    this.#poolOf(named).pinned = true;
  }

  discard(standby: Standby): Promise<void> {
    standby.detach();
    return this.deps.sandboxes.discard(standby.name);
  }

  /** Drops the standbys that are no longer wanted, and makes one that is missing. Resolves to false if none was. */
  async refillOne(): Promise<boolean> {
    const { standbys, max_standbys, standby_ttl } = this.deps.settings;
    const now = steadyNow();
    const lastUse = ({ pinned, usedAt = 0 }: Pool): number => (pinned ? Number.MAX_SAFE_INTEGER : usedAt);
    const pools = [...this.#pools].sort(([, a], [, b]) => lastUse(b) - lastUse(a));
    let allowance = max_standbys;
    let incomplete: Pool | undefined;
    for (const [name, pool] of pools) {
      const wanted = lastUse(pool) > now - standby_ttl ? Math.min(standbys, allowance) : 0;
      allowance -= wanted;
      for (const spare of pool.ready.splice(wanted)) void this.discard(spare);
      if (wanted === 0) this.#pools.delete(name);
      if (pool.ready.length < wanted && pool.retryAt <= now) incomplete ??= pool;
    }
    if (!incomplete) return false;
    incomplete.refill = this.#add(incomplete);
    await incomplete.refill;
    incomplete.refill = undefined;
    return true;
  }

  /** Frees the memory and CPUs that ready standbys reserve. */
  async discardAll(): Promise<void> {
    const all = [...this.#pools.values()].flatMap(({ ready }) => ready.splice(0));
    await Promise.all(all.map((standby) => this.discard(standby)));
  }

  close(): Promise<void> {
    const discarded = this.discardAll();
    this.#pools.clear();
    return discarded;
  }

  #poolOf({ name, shape }: NamedShape): Pool {
    const imageIds = imageIdsOf(shape);
    const known = this.#pools.get(name);
    if (known?.imageIds === imageIds) return known;
    for (const stale of known?.ready.splice(0) ?? []) void this.discard(stale);
    const pool: Pool = { shape, imageIds, ready: [], pinned: known?.pinned ?? false, failures: 0, retryAt: 0 };
    this.#pools.set(name, pool);
    return pool;
  }

  async #add(pool: Pool): Promise<void> {
    try {
      const standby = await this.make(pool.shape);
      if (![...this.#pools.values()].includes(pool)) return await this.discard(standby);
      pool.ready.push(standby);
      void standby.firstOutput.then(() => this.lost(standby.name));
    } catch (err) {
      this.deps.log.warn({ err }, 'cannot make a standby');
      delayRefill(pool);
    }
  }

  /** Forgets a sandbox that has stopped, if it was a standby. */
  lost(name: string): void {
    for (const pool of this.#pools.values()) {
      const dead = pool.ready.find((standby) => standby.name === name);
      if (!dead) continue;
      pool.ready.splice(pool.ready.indexOf(dead), 1);
      delayRefill(pool);
      void this.discard(dead);
    }
  }
}

/** The first failure is retried at once, and later ones after up to a minute. */
function delayRefill(pool: Pool): void {
  pool.retryAt = steadyNow() + Math.min(backOff(pool.failures++, RETRY_MS) - RETRY_MS, 60_000);
}
