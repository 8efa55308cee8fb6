import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { within } from '../../async/timers.js';
import { parseReference, type Reference } from '../../image-names/reference.js';
import type { Cached } from '../cached.js';
import type { Image } from '../images.js';
import { isLoopback, type Registries } from '../registry/registries.js';
import type { Daemon } from './daemon.js';
import type { RunsNetwork } from './network.js';

/** A registry that takes longer than this is left to the engine. */
const ANSWER_MS = 2000;
/** After a trial has failed, a tag gets no other for this long. */
const RETRY_MS = 5 * 60_000;

/** An image on the engine, with the `REPOSITORY@DIGEST` names under which registries have it. */
export interface StoredImage {
  image: Image;
  repoDigests: string[];
}

interface Dependencies {
  registries: Registries;
  daemon: Cached<Daemon>;
  network: Pick<RunsNetwork, 'isVisible'>;
  inspect: (name: string) => Promise<StoredImage | undefined>;
  log: Logger;
}

/**
 * Confirms a cached tag with one HEAD to its registry, which is much quicker than the engine's pull. A tag is confirmed
 * only after a trial has shown that this process and the engine agree on it. Trials run in the background, so a registry
 * that only the engine can reach delays no dispatch.
 */
export class TagChecks {
  /** The id of the image that each tag had at its trial. */
  readonly #agreed = new LRUCache<string, string>({ max: 1000 });
  /** The tags whose trial is under way or has failed. */
  readonly #tried = new LRUCache<string, true>({ max: 1000, ttl: RETRY_MS });

  constructor(private readonly deps: Dependencies) {}

  /** The cached image, if the registry has the same one now. It never rejects. */
  async confirm(reference: Reference): Promise<Image | undefined> {
    const id = this.#agreed.get(reference.canonical);
    if (id === undefined) return undefined;
    const image = await this.#check(reference);
    if (image?.id === id) return image;
    this.#agreed.delete(reference.canonical);
    return undefined;
  }

  /** Holds the trial for a tag that the engine has just pulled. It never rejects. */
  async tryAfterPull(reference: Reference): Promise<void> {
    const { canonical, pinned, registry } = reference;
    // A trial is not used up while the runs' bridge has yet to be made.
    if (pinned || this.#isOtherLoopback(registry) || this.#tried.has(canonical)) return;
    this.#tried.set(canonical, true);
    const image = await this.#check(reference);
    if (!image) return;
    this.#agreed.set(canonical, image.id);
    this.#tried.delete(canonical);
  }

  async #check(reference: Reference): Promise<Image | undefined> {
    try {
      return await within(ANSWER_MS, this.#compare(reference));
    } catch (error) {
      this.deps.log.debug(
        { image: reference.canonical, cause: (error as Error).message },
        'the engine checks this tag',
      );
      return undefined;
    }
  }

  async #compare(reference: Reference): Promise<Image | undefined> {
    if (!(await this.#reachesSameRegistry(reference.registry))) return undefined;
    const [stored, digest] = await Promise.all([
      this.deps.inspect(reference.canonical),
      this.deps.registries.announcedDigest(reference, AbortSignal.timeout(ANSWER_MS)),
    ]);
    if (!stored || !digest) return undefined;
    const wanted = `${reference.registry}/${reference.path}@${digest}`;
    return stored.repoDigests.some((name) => parseReference(name)?.canonical === wanted) ? stored.image : undefined;
  }

  /** A registry that is not on loopback is asked over TLS, so its certificate shows that it is the engine's too. */
  async #reachesSameRegistry(registry: string): Promise<boolean> {
    const { podman, info } = await this.deps.daemon.get();
    // Podman can send any name to another registry, and its API does not reliably show that.
    if (podman) return false;
    if (registry === 'docker.io' && info.RegistryConfig?.Mirrors?.length) return false;
    return !this.#isOtherLoopback(registry);
  }

  #isOtherLoopback(registry: string): boolean {
    return isLoopback(registry) && !this.deps.network.isVisible();
  }
}
