import type { Logger } from 'pino';
import { within } from '../../async/timers.js';
import type { Settings } from '../../config/settings.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/errors.js';
import type { Image } from '../../engine/images.js';
import { AGENT_MOUNT } from '../../warp/cli.js';
import type { Execution } from '../store/execution.js';
import { type Command, Reporter } from './reporter.js';
import type { Sandboxes } from './sandboxes.js';

const MEMORY = 2 * 2 ** 30;
const BROKEN_MS = 60_000;
/** A busy engine gets this long to make a reporter, however short `report_timeout` is. */
const LEAST_OPENING_MS = 10_000;

/** The image that has an execution's CLI. A task image is anyone's, so a reporter made from one serves once. */
export function cliImageOf({ spec, images }: Execution): { image: string; id?: string; once: boolean } {
  const index = spec.sidecars.findIndex(({ mount_path }) => mount_path === AGENT_MOUNT);
  return { image: spec.sidecars[index]?.image ?? spec.image, id: images?.[index + 1]?.id, once: index < 0 };
}

interface Entry {
  made: Promise<Reporter | undefined>;
  reporter?: Reporter;
  /** Set if the image could not be made into a reporter. */
  failedAt?: number;
  usedAt: number;
}

interface Dependencies {
  engine: Engine;
  sandboxes: Sandboxes;
  settings: Pick<Settings, 'standby_ttl' | 'report_timeout'>;
  log: Logger;
}

/** One reporter for each image that has the Oz CLI. */
export class Reporters {
  readonly #byImage = new Map<string, Entry>();

  constructor(private readonly deps: Dependencies) {}

  /** Runs the CLI and gives its exit status, or undefined if it could not run. Either way it is no longer running. */
  async run(image: Image, once: boolean, command: Command & { wanted: () => boolean }): Promise<number | undefined> {
    // On a full engine, a reporter can wait for room for longer than a report should.
    const { report_timeout } = this.deps.settings;
    const patience = Math.max(report_timeout, LEAST_OPENING_MS);
    const giveUpAt = Date.now() + patience;
    const opening = this.#opened(image, once).then(
      (first) => first ?? (Date.now() < giveUpAt ? this.#opened(image, once) : undefined),
    );
    const reporter = await within(patience, opening);
    if (!reporter) return void opening.then((late) => (once && late ? this.#remove(late) : undefined));
    // Making a reporter takes a while, in which a follow-up may have come.
    const running = command.wanted() ? reporter.run(command) : Promise.resolve(1);
    const status = await within(report_timeout, running).catch(() => undefined);
    // Only removing the reporter is sure to end a CLI that hangs. Others that it was running fall back to HTTP.
    if (status === undefined) await this.#remove(reporter);
    else if (once) void this.#remove(reporter);
    return status;
  }

  /** Sees that each of these images has a reporter, and removes those that no run has used for a while. */
  async tend(imageIds: ReadonlySet<string>): Promise<void> {
    for (const [id, { reporter, usedAt }] of this.#byImage) {
      if (imageIds.has(id) || usedAt > Date.now() - Math.max(this.deps.settings.standby_ttl, 1000)) continue;
      this.#byImage.delete(id);
      if (reporter) void this.#remove(reporter);
    }
    for (const id of imageIds) {
      const known = this.#usable(id);
      const image = known ? undefined : await this.deps.engine.images.find(id);
      if (known) known.usedAt = Date.now();
      if (image) await this.#entry(image).made;
    }
  }

  /** Lets go of a reporter that has stopped. It is left on the engine for the reconciler to learn from. */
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
    for (const [id, { failedAt }] of this.#byImage) if (failedAt) this.#byImage.delete(id);
  }

  async removeAll(): Promise<void> {
    const all = [...this.#byImage.values()].map(({ made }) =>
      made.then((reporter) => reporter && this.#remove(reporter)),
    );
    await Promise.all(all);
  }

  async #opened(image: Image, once: boolean): Promise<Reporter | undefined> {
    const entry = this.#entry(image);
    if (once) this.#byImage.delete(image.id);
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
    return entry?.failedAt && entry.failedAt < Date.now() - BROKEN_MS ? undefined : entry;
  }

  #entry(image: Image): Entry {
    const known = this.#usable(image.id);
    if (known) return Object.assign(known, { usedAt: Date.now() });
    const entry: Entry = {
      usedAt: Date.now(),
      made: this.#make(image).then(
        (reporter) => (entry.reporter = reporter),
        (err: unknown) => {
          this.deps.log.warn({ err, image: image.id }, 'cannot make a reporter; reports go over HTTP');
          entry.failedAt = err instanceof EngineUnavailable ? 1 : Date.now();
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
