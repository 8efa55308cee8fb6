import type { ImageInspectInfo } from 'dockerode';
import type { Logger } from 'pino';
import { LONGEST_TIMER_MS } from '../../async/timers.js';
import type { Reference } from '../../image-names/reference.js';
import type { Cached } from '../cached.js';
import { LaunchError, RegistryUnavailable } from '../errors.js';
import type { EngineImages, Image, PullProgress } from '../images.js';
import { readJsonLines } from '../json-lines.js';
import { credentialsFor } from '../registry/credentials.js';
import { Registries } from '../registry/registries.js';
import { type DockerClient, DockerError, failedAt } from './client.js';
import type { Daemon } from './daemon.js';
import type { RunsNetwork } from './network.js';
import { declaredVolumes } from './private-volumes.js';
import { type PullMessage, PullTally } from './pull-progress.js';
import type { Sidecars } from './sidecars.js';
import { type StoredImage, TagChecks } from './tag-checks.js';

// The engine wraps most registry faults in a 500 or an error line, so its words are often all there is to go by.
const OUTAGE =
  /toomanyrequests|too many requests|rate limit|(HTTP|status(?: code)?):? (429|5\d\d)|: (429|5\d\d) [A-Z]|service unavailable|dial tcp|connection (refused|reset)|no such host|timeout|timed out|deadline exceeded|unreachable|\bEOF\b/i;

function pullError(reference: Reference, words: string, status = 500): LaunchError {
  const message = `Cannot pull ${reference.canonical}: ${words}`;
  // An image may be called anything, `timeout` included, so its name is removed before matching.
  const name = reference.path.replace(/^library\//, '').replaceAll('.', '\\.');
  const unnamed = words.replace(new RegExp(`(?<=^|[\\s"'/])${name}(?=[:@/,"'])\\S*(?<!:)`, 'g'), '');
  if (status === 429 || status >= 502 || OUTAGE.test(unnamed)) {
    return new RegistryUnavailable(
      'image_pull',
      message,
      'Check that the engine can reach the registry, or map the image to a mirror with image_mappings.',
    );
  }
  const refused = (hint: string): LaunchError => new LaunchError('image_pull', message, hint);
  if (/no space left/.test(words)) return refused("Free some space on the engine's disk.");
  if (/platform|no matching manifest|no image found in/.test(unnamed))
    return refused("Publish the image for the engine's platform too.");
  return refused(
    "Check the image's name, and that the runtime's Docker configuration has a login for this registry. " +
      'An image that was built on this machine needs pull_policy if-not-present.',
  );
}

export class DockerImages implements EngineImages {
  readonly #tagChecks: TagChecks;

  constructor(
    private readonly client: DockerClient,
    private readonly daemon: Cached<Daemon>,
    private readonly sidecars: Sidecars,
    network: RunsNetwork,
    private readonly env: NodeJS.ProcessEnv,
    private readonly log: Logger,
  ) {
    const registries = new Registries([], env, log);
    this.#tagChecks = new TagChecks({ registries, daemon, network, log, inspect: (name) => this.#stored(name) });
  }

  async find(name: string): Promise<Image | undefined> {
    return (await this.#stored(name))?.image;
  }

  confirm(reference: Reference): Promise<Image | undefined> {
    return this.#tagChecks.confirm(reference);
  }

  prepareConfirm(reference: Reference): Promise<void> {
    return this.#tagChecks.tryAfterPull(reference);
  }

  async #stored(name: string): Promise<StoredImage | undefined> {
    const found = await this.#inspect(name).catch((error: unknown) => {
      if (!(error instanceof DockerError)) throw error;
      throw new LaunchError('image_pull', `Cannot read ${name}: ${error.message}`, "See the engine's own log.");
    });
    // The containerd image store can hold a name with no content behind it.
    if (!found?.Os) return undefined;
    const { platform } = await this.daemon.get();
    const builtFor = `${found.Os}/${found.Architecture}`;
    if (builtFor !== platform) {
      const message = `${name} is built for ${builtFor}, but the engine runs ${platform}.`;
      throw new LaunchError('image_pull', message, `Publish the image for ${platform} too.`);
    }
    const config = found.Config as Partial<ImageInspectInfo['Config']> | null;
    const image = {
      id: found.Id,
      entrypoint: [config?.Entrypoint ?? []].flat(),
      env: config?.Env ?? [],
      user: config?.User ?? '',
      volumes: declaredVolumes(found),
    };
    const repoDigests = found.RepoDigests as string[] | null;
    return { image, repoDigests: repoDigests ?? [] };
  }

  async pull(reference: Reference, onProgress: (progress: PullProgress) => void, signal: AbortSignal): Promise<void> {
    const credentials = JSON.stringify(await credentialsFor(reference.registry, this.env, this.log));
    const auth = Buffer.from(credentials).toString('base64').replaceAll('+', '-').replaceAll('/', '_');
    const { platform } = await this.daemon.get();
    const tally = new PullTally();
    let failure: string | undefined;

    try {
      const stream = await this.client.stream('POST', '/images/create', {
        query: { fromImage: `${reference.registry}/${reference.path}`, tag: reference.version, platform },
        headers: { 'X-Registry-Auth': auth },
        deadline: LONGEST_TIMER_MS,
        signal,
        relayed: true,
      });
      await readJsonLines(stream, (message: PullMessage) => {
        failure ??= message.errorDetail?.message || message.error || undefined;
        const progress = tally.add(message);
        if (progress) onProgress(progress);
      }).catch(() => (failure ??= 'the connection was cut (unexpected EOF)'));
    } catch (error) {
      throw error instanceof DockerError ? pullError(reference, error.message, error.status) : error;
    }
    if (failure !== undefined) throw pullError(reference, failure);
  }

  async prepareSidecar({ id }: Image): Promise<void> {
    await this.sidecars.volumeOf(id).catch(failedAt('sidecar_prep'));
  }

  async forget(id: string, pulledAs: string | undefined): Promise<boolean> {
    if (!(await this.sidecars.forget(id))) return false;
    return pulledAs ? this.#remove(id, pulledAs) : true;
  }

  /** Removes only the name that was pulled, so an image that someone has also tagged stays. */
  async #remove(id: string, pulledAs: string): Promise<boolean> {
    const found = await this.#inspect(id);
    if (!found) return true;
    const stillNamed = (await this.#inspect(pulledAs))?.Id === id;
    const tagged = (found.RepoTags as string[] | null)?.some((tag) => !tag.includes('@'));
    // The containerd image store takes a repository's tags away along with its digest.
    if (tagged && (!stillNamed || pulledAs.includes('@'))) return true;
    return this.client.delete(`/images/${stillNamed ? pulledAs : id}`);
  }

  #inspect(name: string): Promise<ImageInspectInfo | undefined> {
    return this.client.find(`/images/${name}/json`);
  }
}
