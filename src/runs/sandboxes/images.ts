import { LRUCache } from 'lru-cache';
import { steadyNow, within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable, LaunchError, RegistryUnavailable } from '../../engine/errors.js';
import type { Image, PullProgress } from '../../engine/images.js';
import { parseReference, type Reference } from '../../image-names/reference.js';
import { mapImage } from '../../image-names/rules.js';

/** How long a check of a tag is reused by the executions that were accepted before it began. */
const SHARED_MS = 5000;
/** With a cached image to fall back on, a registry that says nothing for this long counts as down. */
const SILENT_REGISTRY_MS = 20_000;

export interface Resolved {
  /** The name after `image_mappings`. */
  name: string;
  canonical: string;
  image: Image;
  /** Why the registry could not confirm the cached image. */
  unchecked?: string;
  /** Whether new content was downloaded. */
  pulled: boolean;
}

interface Pull {
  startedAt: number;
  progress?: PullProgress;
  settled: boolean;
  done: Promise<Omit<Resolved, 'name' | 'canonical'>>;
}

interface Dependencies {
  db: Database;
  engine: Engine;
  settings: Pick<
    Settings,
    'pull_policy' | 'pull_timeout' | 'pull_stall_timeout' | 'image_mappings' | 'image_retention'
  >;
}

/** Turns image names into images by the pull policy, with one pull at a time for each name. */
export class Images {
  readonly #pulls = new Map<string, Pull>();
  /** The images whose recorded time of use is recent enough that it need not be written again. */
  readonly #recentlyMarked: LRUCache<string, true>;

  constructor(private readonly deps: Dependencies) {
    this.#recentlyMarked = new LRUCache({ max: 1000, ttl: Math.ceil(deps.settings.image_retention / 2) });
  }

  /** Under `always`, the registry is asked at some time after `since`. Without `since`, a cached image will do. */
  async resolve(requested: string, since?: number): Promise<Resolved> {
    const resolved = await this.#resolve(requested, since);
    // Recording the use keeps the sweep from removing the image before its launch. It also lets the sweep find
    // a sidecar that was unpacked but never launched.
    if (!this.#recentlyMarked.has(resolved.image.id)) this.markUsed([resolved.image.id]);
    return resolved;
  }

  async #resolve(requested: string, since?: number): Promise<Resolved> {
    const { engine, settings } = this.deps;
    const { name, reference } = this.#parse(requested);
    const { canonical } = reference;
    if (settings.pull_policy !== 'always' || reference.pinned || since === undefined) {
      const image = await (settings.pull_policy === 'never' ? engine.images.find(canonical) : this.#cached(canonical));
      if (image) return { name, canonical, image, pulled: false };
      if (settings.pull_policy === 'never') {
        throw new LaunchError(
          'image_pull',
          `${name} is not on the engine.`,
          'Load it there, or change pull_policy from never.',
        );
      }
      since = undefined;
    }

    for (;;) {
      const pull = this.#pulls.get(canonical);
      const isFresh = pull && (since === undefined ? !pull.settled : pull.startedAt > since);
      if (isFresh) return { name, canonical, ...(await pull.done) };
      if (!pull || pull.settled) return { name, canonical, ...(await this.#start(reference).done) };
      // This pull began before the dispatch, so the tag may have moved since. All who wait here share the next pull.
      await pull.done;
    }
  }

  /** How far the download of an image is, if one is under way. */
  progress(requested: string): PullProgress | undefined {
    const reference = parseReference(mapImage(requested, this.deps.settings.image_mappings));
    const pull = reference && this.#pulls.get(reference.canonical);
    return pull && !pull.settled ? pull.progress : undefined;
  }

  markUsed(ids: string[]): void {
    const upsert = this.deps.db.sql(
      'INSERT INTO images VALUES (?, NULL, ?) ON CONFLICT DO UPDATE SET used_at = excluded.used_at',
    );
    for (const id of ids) {
      upsert.run(id, Date.now());
      this.#recentlyMarked.set(id, true);
    }
  }

  /** Removes the sidecar volumes, and the images that were pulled here, that nothing has used for a while. */
  async sweep(): Promise<void> {
    const { db, engine, settings } = this.deps;
    const next = db.sql<{ id: string; pulled_as: string | null; used_at: number }>(
      'SELECT * FROM images WHERE id > ? AND used_at < ? ORDER BY id LIMIT 1',
    );
    // Rows are read one at a time, since a launch may start to use an image while another is being removed.
    const after = (id: string): ReturnType<typeof next.get> => next.get(id, Date.now() - settings.image_retention);
    const failures: unknown[] = [];
    for (let row = after(''); row; row = after(row.id)) {
      let gone = true;
      for (const name of row.pulled_as?.split(' ') ?? [undefined]) {
        gone &&= await (engine.images.forget?.(row.id, name) ?? Promise.resolve(true)).catch((error: unknown) => {
          if (error instanceof EngineUnavailable) throw error;
          failures.push(error);
          return false;
        });
      }
      if (gone) db.sql('DELETE FROM images WHERE id = ? AND used_at = ?').run(row.id, row.used_at);
    }
    if (failures.length > 0) throw failures[0];
  }

  /** A cached image that cannot be used, such as one for another platform, counts as missing, so that it is pulled. */
  #cached(name: string): Promise<Image | undefined> {
    return this.deps.engine.images.find(name).catch((error: unknown) => {
      if (!(error instanceof LaunchError)) throw error;
      return undefined;
    });
  }

  /** One image can be pulled under several names, and stays on the engine until each is taken away. */
  #recordPull(id: string, name: string): void {
    const { db } = this.deps;
    const before = db.sql<{ pulled_as: string | null }>('SELECT pulled_as FROM images WHERE id = ?').get(id);
    const names = new Set(before?.pulled_as?.split(' ')).add(name);
    db.sql('INSERT OR REPLACE INTO images VALUES (?, ?, ?)').run(id, [...names].join(' '), Date.now());
  }

  #parse(requested: string): { name: string; reference: Reference } {
    const name = mapImage(requested, this.deps.settings.image_mappings);
    const reference = parseReference(name);
    if (reference) return { name, reference };
    throw new LaunchError(
      'image_pull',
      `${requested} maps to ${name}, which is no image name.`,
      'Correct image_mappings.',
    );
  }

  #start(reference: Reference): Pull {
    const forget = (): void => {
      if (this.#pulls.get(reference.canonical) === pull) this.#pulls.delete(reference.canonical);
    };
    const pull: Pull = {
      startedAt: Date.now(),
      settled: false,
      done: this.#pull(reference, (progress) => (pull.progress = progress)).then(
        (resolved) => {
          pull.settled = true;
          setTimeout(forget, SHARED_MS).unref();
          return resolved;
        },
        (error: unknown) => {
          forget();
          throw error;
        },
      ),
    };
    this.#pulls.set(reference.canonical, pull);
    return pull;
  }

  async #pull(reference: Reference, onProgress: (progress: PullProgress) => void): Pull['done'] {
    const { engine, settings } = this.deps;
    const name = reference.canonical;
    const confirmed = await engine.images.confirm?.(reference);
    if (confirmed) return { image: confirmed, pulled: false };
    const cached = await this.#cached(name);
    try {
      await this.#download(reference, Boolean(cached), onProgress);
    } catch (error) {
      if (cached && error instanceof RegistryUnavailable)
        return { image: cached, unchecked: error.message, pulled: false };
      throw error;
    }
    const image = await engine.images.find(name);
    if (!image)
      throw new RegistryUnavailable(
        'image_pull',
        `The pull of ${name} ended without an image.`,
        "See the engine's own log.",
      );
    if (settings.pull_policy === 'always') void engine.images.prepareConfirm?.(reference);
    const pulled = image.id !== cached?.id;
    if (pulled) this.#recordPull(image.id, name);
    return { image, pulled };
  }

  async #download(reference: Reference, cached: boolean, onProgress: (progress: PullProgress) => void): Promise<void> {
    const { engine, settings } = this.deps;
    const abort = new AbortController();
    const startedAt = steadyNow();
    let dueAt = startedAt + Math.min(settings.pull_stall_timeout, cached ? SILENT_REGISTRY_MS : Infinity);
    const progress = (sofar: PullProgress): void => {
      // With every layer there, an engine may unpack for a long time in silence.
      const unpacking = sofar.total > 0 && sofar.done >= sofar.total;
      dueAt = unpacking ? Infinity : steadyNow() + settings.pull_stall_timeout;
      onProgress(sofar);
    };
    const done = Promise.resolve(engine.images.pull?.(reference, progress, abort.signal)).then(() => true);
    const left = (): number => Math.min(dueAt, startedAt + settings.pull_timeout) - steadyNow();
    while (left() > 0) if (await within(Math.min(left(), settings.pull_stall_timeout), done)) return;

    abort.abort();
    const [what, setting] =
      dueAt <= steadyNow() ? ['stalled', 'pull_stall_timeout'] : ['took too long', 'pull_timeout'];
    const message = `The pull of ${reference.canonical} ${what}.`;
    throw new RegistryUnavailable('image_pull', message, `Check the registry, or raise ${setting}.`);
  }
}
