import type { Logger } from 'pino';
import type { Settings } from '../../config/settings.js';
import type { Engine } from '../../engine/engine.js';
import type { Shape } from '../../engine/sandboxes.js';
import type { Sandboxes } from './sandboxes.js';
import { Standby } from './standby.js';

/** How long a shape rests after one of its standbys failed or died, so that a bad one cannot make the engine spin. */
const REST_MS = 2000;

/** A shape, under a name that stays the same when its tags move to new images. */
export interface NamedShape {
  name: string;
  shape: Shape;
}

interface Pool {
  shape: Shape;
  imageIds: string;
  ready: Standby[];
  /** A refill under way that no execution has claimed. */
  coming?: Promise<void>;
  /** When an agent last launched from this shape: 0 if none has, Infinity for one that the settings keep warm. */
  usedAt: number;
  failures: number;
  restUntil: number;
}

interface Dependencies {
  engine: Engine;
  sandboxes: Sandboxes;
  settings: Pick<Settings, 'standbys' | 'max_standbys' | 'standby_ttl'>;
  log: Logger;
}

/** Sandboxes made ahead of need, a few for each shape in recent use. */
export class Standbys {
  readonly #pools = new Map<string, Pool>();

  constructor(private readonly deps: Dependencies) {}

  get count(): number {
    return [...this.#pools.values()].reduce((count, { ready }) => count + ready.length, 0);
  }

  /** A ready standby if there is one, and otherwise one made now. */
  async take(named: NamedShape): Promise<{ standby: Standby; warm: boolean }> {
    const pool = this.#poolOf(named);
    const ready = pool.ready.shift();
    if (ready) return { standby: ready, warm: true };
    const { coming } = pool;
    pool.coming = undefined;
    await coming;
    const standby = pool.ready.shift() ?? (await Standby.make(this.deps.engine, this.deps.sandboxes, named.shape));
    return { standby, warm: false };
  }

  /** Marks a shape as worth keeping standbys for. */
  want(named: NamedShape, forever = false): void {
    const pool = this.#poolOf(named);
    pool.usedAt = forever ? Infinity : Math.max(pool.usedAt, Date.now());
    if (!forever) pool.failures = 0;
  }

  discard(standby: Standby): Promise<void> {
    standby.detach();
    return this.deps.sandboxes.discard(standby.name);
  }

  /** Drops the standbys that are no longer due, makes one that is missing, and says whether it did. */
  async refillOne(): Promise<boolean> {
    const { standbys, max_standbys, standby_ttl } = this.deps.settings;
    const now = Date.now();
    const pools = [...this.#pools].sort(([, a], [, b]) => Number(b.usedAt > a.usedAt) - Number(a.usedAt > b.usedAt));
    let room = max_standbys;
    let short: Pool | undefined;
    for (const [name, pool] of pools) {
      const due = pool.usedAt > now - standby_ttl ? Math.min(standbys, room) : 0;
      room -= due;
      for (const spare of pool.ready.splice(due)) void this.discard(spare);
      if (due === 0) this.#pools.delete(name);
      if (pool.ready.length < due && pool.restUntil <= now) short ??= pool;
    }
    if (!short) return false;
    short.coming = this.#add(short);
    await short.coming;
    short.coming = undefined;
    return true;
  }

  /** Gives up the room that ready standbys take. */
  async shed(): Promise<void> {
    const all = [...this.#pools.values()].flatMap(({ ready }) => ready.splice(0));
    await Promise.all(all.map((standby) => this.discard(standby)));
  }

  close(): Promise<void> {
    const shed = this.shed();
    this.#pools.clear();
    return shed;
  }

  #poolOf({ name, shape }: NamedShape): Pool {
    const imageIds = [shape, ...shape.sidecars].map(({ image }) => image.id).join();
    const known = this.#pools.get(name);
    if (known?.imageIds === imageIds) return known;
    for (const stale of known?.ready.splice(0) ?? []) void this.discard(stale);
    const usedAt = known?.usedAt === Infinity ? Infinity : 0;
    const pool: Pool = { shape, imageIds, ready: [], usedAt, failures: 0, restUntil: 0 };
    this.#pools.set(name, pool);
    return pool;
  }

  async #add(pool: Pool): Promise<void> {
    try {
      const standby = await Standby.make(this.deps.engine, this.deps.sandboxes, pool.shape);
      if (![...this.#pools.values()].includes(pool)) return await this.discard(standby);
      pool.ready.push(standby);
      void standby.firstOutput.then(() => this.lost(standby.name));
    } catch (err) {
      this.deps.log.warn({ err }, 'cannot make a standby');
      rest(pool);
    }
  }

  /** Forgets a sandbox that has stopped, if it was a standby. */
  lost(name: string): void {
    for (const pool of this.#pools.values()) {
      const index = pool.ready.findIndex((standby) => standby.name === name);
      for (const dead of index < 0 ? [] : pool.ready.splice(index, 1)) {
        rest(pool);
        void this.discard(dead);
      }
    }
  }
}

function rest(pool: Pool): void {
  pool.restUntil = Date.now() + REST_MS * Math.min(2 ** pool.failures++ - 1, 30);
}
