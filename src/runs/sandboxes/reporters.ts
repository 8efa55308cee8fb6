import { steadyNow, within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { Image } from '../../engine/images.js';
import { AGENT_MOUNT } from '../../warp/cli.js';
import type { Core } from '../core.js';
import type { Execution } from '../store/execution.js';
import { type Command, Reporter } from './reporter.js';
import type { Sandboxes } from './sandboxes.js';

const MEMORY = 2 * 2 ** 30;
/** How long reports go over HTTP after an image could not be made into a reporter. */
const BROKEN_MS = 60_000;
/** A busy engine gets this long to make a reporter, however short `report_timeout` is. */
const LEAST_OPENING_MS = 10_000;

/** The image that has an execution's CLI. A task image is not trusted, so a reporter made from one is used once. */
export function cliImageOf({ spec, images }: Execution): { image: string; id?: string; singleUse: boolean } {
  const index = spec.sidecars.findIndex(({ mount_path }) => mount_path === AGENT_MOUNT);
  return { image: spec.sidecars[index]?.image ?? spec.image, id: images?.[index + 1]?.id, singleUse: index < 0 };
}

interface Entry {
  made: Promise<Reporter | undefined>;
  reporter?: Reporter;
  /** If the reporter could not be made, the time from which that may be tried again. */
  retryAt?: number;
  usedAt: number;
}

interface Dependencies extends Pick<Core, 'engine' | 'log'> {
  sandboxes: Sandboxes;
  settings: Pick<Settings, 'standby_ttl' | 'report_timeout'>;
}

/** Keeps one reporter for each image that has the Oz CLI. */
export class Reporters {
  readonly #byImage = new Map<string, Entry>();

  constructor(private readonly deps: Dependencies) {}

  /** Resolves to the CLI's exit status, or to undefined if it could not run. Either way it is no longer running. */
  async run(
    image: Image,
    singleUse: boolean,
    command: Command & { isStillWanted: () => boolean },
  ): Promise<number | undefined> {
    // On a full engine, a reporter can wait to be scheduled for longer than a report should.
    const { report_timeout } = this.deps.settings;
    const openingTimeout = Math.max(report_timeout, LEAST_OPENING_MS);
    const giveUpAt = steadyNow() + openingTimeout;
    const opening = this.#open(image, singleUse).then(
      (first) => first ?? (steadyNow() < giveUpAt ? this.#open(image, singleUse) : undefined),
    );
    const reporter = await within(openingTimeout, opening);
    if (!reporter) {
      if (singleUse) void opening.then((late) => late && this.#remove(late));
      return undefined;
    }
    // Making a reporter takes a while, in which a follow-up may have come.
    const running = command.isStillWanted() ? reporter.run(command) : Promise.resolve(1);
    const status = await within(report_timeout, running).catch(() => undefined);
    // Only removing the reporter is sure to end a CLI that hangs. Its other reports then fall back to HTTP.
    if (status === undefined) await this.#remove(reporter);
    else if (singleUse) void this.#remove(reporter);
    return status;
  }

  /** Makes sure that each of these images has a reporter, and removes those that no run has used for a while. */
  async keepFor(imageIds: ReadonlySet<string>): Promise<void> {
    for (const [id, { reporter, usedAt }] of this.#byImage) {
      if (imageIds.has(id) || usedAt > steadyNow() - Math.max(this.deps.settings.standby_ttl, 1000)) continue;
      this.#byImage.delete(id);
      if (reporter) void this.#remove(reporter);
    }
    for (const id of imageIds) {
      const known = this.#usable(id);
      const image = known ? undefined : await this.deps.engine.images.find(id);
      if (known) known.usedAt = steadyNow();
      if (image) await this.#entry(image).made;
    }
  }

  /** Forgets a reporter that has stopped. The reconciler then removes it. */
  lost(name: string): void {
    for (const [id, { reporter }] of this.#byImage) {
      if (reporter?.name !== name) continue;
      this.#byImage.delete(id);
      reporter.close();
      this.deps.sandboxes.release(name);
    }
  }

  /** An outage of the engine can look like a broken image. */
  forgetFailures(): void {
    for (const [id, { retryAt }] of this.#byImage) if (retryAt) this.#byImage.delete(id);
  }

  async removeAll(): Promise<void> {
    const all = [...this.#byImage.values()].map(({ made }) =>
      made.then((reporter) => reporter && this.#remove(reporter)),
    );
    await Promise.all(all);
  }

  async #open(image: Image, singleUse: boolean): Promise<Reporter | undefined> {
    const entry = this.#entry(image);
    if (singleUse) this.#byImage.delete(image.id);
    const reporter = await entry.made;
    return reporter?.open().then(
      () => reporter,
      () => {
        this.lost(reporter.name);
        this.deps.sandboxes.release(reporter.name);
        return undefined;
      },
    );
  }

  #usable(imageId: string): Entry | undefined {
    const entry = this.#byImage.get(imageId);
    return entry?.retryAt && entry.retryAt <= steadyNow() ? undefined : entry;
  }

  #entry(image: Image): Entry {
    const known = this.#usable(image.id);
    if (known) return Object.assign(known, { usedAt: steadyNow() });
    const entry: Entry = {
      usedAt: steadyNow(),
      made: this.#make(image).then(
        (reporter) => (entry.reporter = reporter),
        (err: unknown) => {
          this.deps.log.warn({ err, image: image.id }, 'cannot make a reporter; reports go over HTTP');
          entry.retryAt = steadyNow() + (err instanceof EngineUnavailable ? 0 : BROKEN_MS);
          return undefined;
        },
      ),
    };
    this.#byImage.set(image.id, entry);
    return entry;
  }

  async #make(image: Image): Promise<Reporter> {
    const { engine, sandboxes } = this.deps;
    const reporter = new Reporter(
      engine,
      await sandboxes.make({ role: 'reporter', image, sidecars: [], memory: MEMORY }),
    );
    await reporter.open().catch((error: unknown) => {
      void sandboxes.discard(reporter.name);
      throw error;
    });
    return reporter;
  }

  #remove(reporter: Reporter): Promise<void> {
    this.lost(reporter.name);
    return this.deps.sandboxes.discard(reporter.name).finally(() => reporter.close());
  }
}
