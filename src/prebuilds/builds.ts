import { randomUUID } from 'node:crypto';
import { backOff, steadyNow } from '../async/timers.js';
import type { Prebuild } from '../config/prebuilds.js';
import type { EngineFacts } from '../engine/engine.js';
import { NoCapacity } from '../engine/errors.js';
import type { Shape } from '../engine/sandboxes.js';
import type { Foundation } from '../runs/core.js';
import type { RunServices } from '../runs/feature.js';
import { Masker } from '../runs/secrets/masker.js';
import { duration } from '../text/duration.js';
import { BuildLog } from './build-log.js';
import type { Builder } from './builder.js';
import { onBuiltImage } from './built-shape.js';
import type { PreparedStandbys } from './prepared-standbys.js';
import type { Build, BuildRecord, PrebuildStore } from './store.js';
import { Variables } from './variables.js';

const FIRST_RETRY_MS = 30_000;
/** After a build has given its room to a run, none starts for this long. */
const YIELD_MS = 60_000;

const requestKey = ({ name }: Prebuild): string => `rebuild:${name}`;

export const PREBUILD_STATES = ['building', 'ready', 'failed'] as const;

/** What is known of a prebuild besides its record. */
interface Wishes {
  /** An operator has asked for a build. */
  requested: boolean;
  /** The last good build can no longer serve. */
  outdated: boolean;
  lacksStandby: boolean;
}

/** True if a prebuild should be built now. After a failure the waits double, up to `refresh`. */
export function isDue(refresh: number, { build, failure }: BuildRecord, wishes: Wishes, now: number): boolean {
  if (wishes.requested) return true;
  if (failure) return now - failure.at >= backOff(failure.count - 1, FIRST_RETRY_MS, refresh);
  if (!build || wishes.outdated || wishes.lacksStandby) return true;
  return build.imageId !== undefined && now - build.builtAt >= refresh;
}

interface Dependencies extends Pick<Foundation, 'db' | 'meta' | 'engine' | 'settings' | 'log'> {
  runs: RunServices;
  store: PrebuildStore;
  builder: Builder;
  preparedStandbys: PreparedStandbys;
}

/** Decides which prebuild to build, builds one at a time, and records how each build ended. */
export class Builds {
  /** The `builtAt` of the build that was found to be outdated. */
  readonly #outdated = new Map<Prebuild, number>();
  /** The prebuilds that this process has built. Standbys do not outlive a process, so the others have none. */
  readonly #builtHere = new Set<Prebuild>();
  #current: { prebuild: Prebuild; log: BuildLog; abort: AbortController } | undefined;
  #pausedUntil = 0;

  constructor(private readonly deps: Dependencies) {}

  stateOf(prebuild: Prebuild): (typeof PREBUILD_STATES)[number] {
    const { build, failure } = this.deps.store.find(prebuild);
    if (this.#current?.prebuild === prebuild || this.#requestOf(prebuild)) return 'building';
    if (failure) return 'failed';
    return build && !this.#isDue(prebuild) ? 'ready' : 'building';
  }

  /** The log of the build under way, or else of the last one. */
  logOf(prebuild: Prebuild): string {
    return this.#current?.prebuild === prebuild ? this.#current.log.text() : this.deps.store.logOf(prebuild);
  }

  /** The request is stored until a build that began after it has ended, so it outlasts a restart. */
  async request(prebuild: Prebuild): Promise<void> {
    const { db, meta } = this.deps;
    await db.commit(() => meta.set(requestKey(prebuild), randomUUID()));
  }

  markOutdated(prebuild: Prebuild, { builtAt }: Pick<Build, 'builtAt'>): void {
    this.#outdated.set(prebuild, builtAt);
    this.deps.preparedStandbys.replaceAll(prebuild);
  }

  /** Ends the build under way, which is no failure, and starts none for a while. */
  pause(milliseconds = YIELD_MS): void {
    this.#pausedUntil = steadyNow() + milliseconds;
    this.#current?.abort.abort();
  }

  /** Builds each prebuild that is due, once. Resolves to false if there was none. */
  async buildDue(): Promise<boolean> {
    const { runs, settings } = this.deps;
    let hasBuilt = false;
    for (const prebuild of settings.prebuilds) {
      const { facts, launchBlocker } = runs.engineHealth;
      if (!facts || launchBlocker || steadyNow() < this.#pausedUntil) break;
      if (!this.#isDue(prebuild) || runs.queue.draining) continue;
      await this.#build(prebuild, facts);
      hasBuilt = true;
    }
    return hasBuilt;
  }

  /** Removes the images that no prebuild has any more, and notices those that someone else has removed. */
  async sweep(): Promise<void> {
    const { engine, runs, settings, store } = this.deps;
    if (!runs.engineHealth.facts) return;
    store.keepOnly(settings.prebuilds);
    const kept: string[] = [];
    for (const prebuild of settings.prebuilds) {
      const { build } = store.find(prebuild);
      if (!build?.imageId) continue;
      if (Date.now() - build.builtAt > prebuild.max_age) runs.standbys.replaceImage(build.imageId);
      else if (await engine.images.find(build.imageId)) kept.push(build.imageId);
      else this.markOutdated(prebuild, build);
    }
    await engine.builtImages?.keepOnly(kept);
  }

  #isDue(prebuild: Prebuild): boolean {
    const { preparedStandbys, store } = this.deps;
    const record = store.find(prebuild);
    const usesStandbys = record.build?.imageId === undefined;
    const wishes = {
      requested: this.#requestOf(prebuild) !== undefined,
      outdated: this.#outdated.get(prebuild) === record.build?.builtAt,
      lacksStandby: usesStandbys && (!this.#builtHere.has(prebuild) || !!preparedStandbys.incomplete(prebuild)),
    };
    return isDue(prebuild.refresh, record, wishes, Date.now());
  }

  async #build(prebuild: Prebuild, facts: EngineFacts): Promise<void> {
    const { builder, log: serverLog, preparedStandbys, settings, store } = this.deps;
    const before = store.find(prebuild);
    const request = this.#requestOf(prebuild);
    if (request) preparedStandbys.replaceAll(prebuild);
    const abort = new AbortController();
    const current = { prebuild, log: new BuildLog(new Masker([])), abort };
    this.#current = current;
    try {
      const variables = Variables.own(prebuild, settings);
      current.log = new BuildLog(variables.masker());
      const build = await builder.build({ prebuild, facts, variables, log: current.log, signal: abort.signal });
      current.log.say(`Built. A run sets up in ${duration(build.repeatMs)} in place of ${duration(build.firstMs)}.`);
      await store.save(prebuild, { build }, current.log.text());
      this.#builtHere.add(prebuild);
      this.#replaceStandbys(before.build, build);
      serverLog.info({ prebuild: prebuild.name, bytes: build.bytes }, 'a prebuild is ready');
    } catch (error) {
      if (error instanceof NoCapacity && before.build) this.pause();
      if (abort.signal.aborted) return;
      const message = current.log.fail(error as Error);
      serverLog.warn({ prebuild: prebuild.name, cause: message }, 'a prebuild failed');
      const failure = { at: Date.now(), message, count: (before.failure?.count ?? 0) + 1 };
      await store.save(prebuild, { ...before, failure }, current.log.text());
    } finally {
      this.#current = undefined;
    }
    if (request && request === this.#requestOf(prebuild)) this.deps.meta.delete(requestKey(prebuild));
  }

  #requestOf(prebuild: Prebuild): string | undefined {
    return this.deps.meta.get(requestKey(prebuild));
  }

  /** A shape also holds what was read from the task image, so it is kept only if that is the same. */
  #replaceStandbys(earlier: Build | undefined, { baseImageId, imageId, bytes }: Build): void {
    if (!earlier?.imageId) return;
    const isSameBase = imageId !== undefined && earlier.baseImageId === baseImageId;
    const change = isSameBase ? (shape: Shape) => onBuiltImage(shape, imageId, bytes) : undefined;
    this.deps.runs.standbys.replaceImage(earlier.imageId, change);
  }
}
