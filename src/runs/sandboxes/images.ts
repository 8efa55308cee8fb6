import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import { LaunchError, RegistryUnavailable } from '../../engine/engine.js';
import type { Engine, Image, PullProgress } from '../../engine/engine.js';
import { mapImage } from '../../engine/image-rules.js';
import { parseReference } from '../../engine/reference.js';
import type { Reference } from '../../engine/reference.js';
import { within } from '../bell.js';

/** A finished check of a tag still serves, for this long, the executions that were accepted before it began. */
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

  constructor(private readonly deps: Dependencies) {}

  /** Under `always`, the registry is asked at some time after `since`. Without `since`, a cached image will do. */
  async resolve(requested: string, since?: number): Promise<Resolved> {
    const { engine, settings } = this.deps;
    const { name, reference } = this.#parse(requested);
    const { canonical } = reference;
    if (settings.pull_policy !== 'always' || reference.pinned || since === undefined) {
      const image = await engine.findImage(reference.canonical);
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
      const pull = this.#pulls.get(reference.canonical);
      if (!pull || (pull.settled && !(pull.startedAt > (since ?? Infinity))))
        return { name, canonical, ...(await this.#start(reference).done) };
      if (pull.startedAt > (since ?? 0)) return { name, canonical, ...(await pull.done) };
      // It began before the dispatch, so the tag may have moved since. Those who wait here share the next one.
      await pull.done;
    }
  }

  /** How far the download of an image is, if one is under way. */
  progress(requested: string): PullProgress | undefined {
    const reference = parseReference(mapImage(requested, this.deps.settings.image_mappings));
    const pull = reference && this.#pulls.get(reference.canonical);
    return pull && !pull.settled ? pull.progress : undefined;
  }

  touch(ids: string[]): void {
    const upsert = this.deps.db.sql(
      'INSERT INTO images VALUES (?, NULL, ?) ON CONFLICT DO UPDATE SET used_at = excluded.used_at',
    );
    for (const id of ids) upsert.run(id, Date.now());
  }

  /** Removes the sidecar volumes, and the images that were pulled here, that nothing has used for a while. */
  async sweep(): Promise<void> {
    const { db, engine, settings } = this.deps;
    const unused = db.sql<{ id: string; pulled_as: string | null; used_at: number }>(
      'SELECT * FROM images WHERE used_at < ?',
    );
    for (const { id, pulled_as, used_at } of unused.all(Date.now() - settings.image_retention)) {
      if (await engine.forgetImage(id, pulled_as ?? undefined)) {
        db.sql('DELETE FROM images WHERE id = ? AND used_at = ?').run(id, used_at);
      }
    }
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
    const forget = (): void =>
      void (this.#pulls.get(reference.canonical) === pull && this.#pulls.delete(reference.canonical));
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
    const { db, engine } = this.deps;
    const name = reference.canonical;
    // A cached image for the wrong platform is no reason not to pull the right one.
    const cached = await engine.findImage(name).catch((error: unknown) => {
      if (!(error instanceof LaunchError)) throw error;
    });
    try {
      await this.#download(reference, Boolean(cached), onProgress);
    } catch (error) {
      if (cached && error instanceof RegistryUnavailable)
        return { image: cached, unchecked: error.message, pulled: false };
      throw error;
    }
    const image = await engine.findImage(name);
    if (!image)
      throw new RegistryUnavailable(
        'image_pull',
        `The pull of ${name} ended without an image.`,
        "See the engine's own log.",
      );
    const pulled = image.id !== cached?.id;
    if (pulled) db.sql('INSERT OR REPLACE INTO images VALUES (?, ?, ?)').run(image.id, name, Date.now());
    return { image, pulled };
  }

  async #download(reference: Reference, cached: boolean, onProgress: (progress: PullProgress) => void): Promise<void> {
    const { engine, settings } = this.deps;
    const abort = new AbortController();
    const startedAt = Date.now();
    let dueAt = startedAt + Math.min(settings.pull_stall_timeout, cached ? SILENT_REGISTRY_MS : Infinity);
    const progress = (sofar: PullProgress): void => {
      dueAt = Date.now() + settings.pull_stall_timeout;
      onProgress(sofar);
    };
    const done = engine.pullImage(reference, progress, abort.signal).then(() => true);
    const left = (): number => Math.min(dueAt, startedAt + settings.pull_timeout) - Date.now();
    while (left() > 0) if (await within(left(), done)) return;

    abort.abort();
    const [what, setting] = dueAt <= Date.now() ? ['stalled', 'pull_stall_timeout'] : ['took too long', 'pull_timeout'];
    const message = `The pull of ${reference.canonical} ${what}.`;
    throw new RegistryUnavailable('image_pull', message, `Check the registry, or raise ${setting}.`);
  }
}
