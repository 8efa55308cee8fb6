import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { RequestInit, Response } from 'undici';
import { lazy } from '../../async/lazy.js';
import type { Reference } from '../../image-names/reference.js';
import { LaunchError, RegistryUnavailable } from '../errors.js';
import type { Image } from '../images.js';
import { credentialsFor } from './credentials.js';

const ACCEPT = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])(:|$)/i;

export const isLoopback = (host: string): boolean => LOOPBACK.test(host);

interface Manifest {
  manifests?: { digest: string; platform?: { os: string; architecture: string } }[];
  config?: { digest: string };
}

interface Config {
  config?: { Entrypoint?: string[] | null; Env?: string[] | null; User?: string };
}

/** The registry wants a login that the runtime does not have. The nodes may have it. */
export class RegistryRefused extends LaunchError {}

const digestOf = (bytes: ArrayBuffer): string =>
  `sha256:${createHash('sha256').update(Buffer.from(bytes)).digest('hex')}`;

async function refusal({ canonical }: Reference, response: Response): Promise<LaunchError> {
  const { status, statusText } = response;
  const body = (await response.json().catch(() => null)) as { errors?: { message?: string }[] } | null;
  const message = `Cannot pull ${canonical}: ${body?.errors?.[0]?.message ?? statusText} (${status})`;
  if (status === 429 || status >= 500) return unavailable(message);
  if (status !== 401 && status !== 403) return new LaunchError('image_pull', message, "Check the image's name.");
  const hint =
    "Check the image's name, and that the runtime's Docker configuration has a login for this registry. " +
    'If only the nodes have one, set image_entrypoint to false.';
  return new RegistryRefused('image_pull', message, hint);
}

function unavailable(message: string): LaunchError {
  const hint = 'Check that the runtime can reach the registry. One without TLS belongs in kubernetes_http_registries.';
  return new RegistryUnavailable('image_pull', message, hint);
}

/** undici is loaded at the first request, since it takes several megabytes. */
async function openClient(): Promise<(url: string, options: RequestInit) => Promise<Response>> {
  const { Agent, EnvHttpProxyAgent, fetch } = await import('undici');
  const limits = { maxResponseSize: 16 * 2 ** 20 };
  const [direct, proxied] = [new Agent(limits), new EnvHttpProxyAgent(limits)];
  // Through a proxy, a loopback address would name the proxy's own machine.
  return (url, options) =>
    fetch(url, { ...options, dispatcher: isLoopback(URL.parse(url)?.host ?? '') ? direct : proxied });
}

/** Reads images' digests and configurations from their registries. */
export class Registries {
  /** The Authorization header that last worked for each repository. */
  readonly #logins = new LRUCache<string, string>({ max: 1000 });
  readonly #client = lazy(openClient);

  constructor(
    private readonly httpRegistries: string[],
    private readonly env: NodeJS.ProcessEnv,
    private readonly log: Logger,
  ) {}

  /** What a tag points at now. */
  async digest(reference: Reference, signal: AbortSignal): Promise<string> {
    const announced = await this.announcedDigest(reference, signal);
    return announced ?? digestOf(await this.#read(reference, `manifests/${reference.version}`, signal));
  }

  /** What a tag points at now, if the answer to a HEAD says so. A HEAD does not count against Docker Hub's limit. */
  async announcedDigest(reference: Reference, signal: AbortSignal): Promise<string | undefined> {
    const head = await this.#ask(reference, 'HEAD', `manifests/${reference.version}`, signal);
    return (head.ok && head.headers.get('docker-content-digest')) || undefined;
  }

  /** For a multi-platform image, this reads the one for `platform`, or else the first for Linux. */
  async describe(
    reference: Reference,
    digest: string,
    platform: string,
    signal: AbortSignal,
  ): Promise<Omit<Image, 'id'>> {
    const json = async <T>(path: string): Promise<T> =>
      JSON.parse(new TextDecoder().decode(await this.#read(reference, path, signal))) as T;
    try {
      const top = await json<Manifest>(`manifests/${digest}`);
      const linux = top.manifests?.filter((entry) => entry.platform?.os === 'linux') ?? [];
      const chosen = linux.find((entry) => `linux/${entry.platform?.architecture}` === platform) ?? linux[0];
      const manifest = chosen ? await json<Manifest>(`manifests/${chosen.digest}`) : top;
      if (!manifest.config) throw new Error('it has no image for Linux');
      const { config } = await json<Config>(`blobs/${manifest.config.digest}`);
      return { entrypoint: config?.Entrypoint ?? [], env: config?.Env ?? [], user: config?.User ?? '' };
    } catch (error) {
      if (error instanceof LaunchError) throw error;
      const message = `Cannot read ${reference.canonical}: ${(error as Error).message}`;
      throw new LaunchError('image_pull', message, `Publish it as an OCI or Docker image for ${platform}.`);
    }
  }

  async #read(reference: Reference, path: string, signal: AbortSignal): Promise<ArrayBuffer> {
    const response = await this.#ask(reference, 'GET', path, signal);
    if (!response.ok) throw await refusal(reference, response);
    return response
      .arrayBuffer()
      .catch(() => Promise.reject(unavailable(`The answer for ${reference.canonical} was cut off.`)));
  }

  async #ask(reference: Reference, method: string, path: string, signal: AbortSignal): Promise<Response> {
    const { registry } = reference;
    const scheme = isLoopback(registry) || this.httpRegistries.includes(registry) ? 'http' : 'https';
    const repository = `${scheme}://${registry === 'docker.io' ? 'registry-1.docker.io' : registry}/v2/${reference.path}`;
    const send = (authorization: string | undefined): Promise<Response> =>
      this.#fetch(reference, `${repository}/${path}`, {
        method,
        signal,
        headers: { accept: ACCEPT, ...(authorization && { authorization }) },
      });
    const kept = this.#logins.get(repository);
    let first = await send(kept);
    // Some registries, such as ECR, refuse an expired token with no challenge. They give one to a request without it.
    if (kept && (first.status === 400 || first.status === 403)) {
      this.#logins.delete(repository);
      await first.body?.cancel();
      first = await send(undefined);
    }
    if (first.status !== 401) return first;
    const login = await this.#login(reference, first.headers.get('www-authenticate') ?? '', scheme, signal);
    if (!login) return first;
    await first.body?.cancel();
    this.#logins.set(repository, login);
    return send(login);
  }

  async #login(
    reference: Reference,
    challenge: string,
    scheme: string,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const credentials = await credentialsFor(reference.registry, this.env, this.log);
    const { username, password = '', identitytoken, registrytoken } = credentials;
    const basic = username && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
    const field = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
    if (!/^bearer/i.test(challenge)) return basic;
    if (registrytoken) return `Bearer ${registrytoken}`;
    const realm = field('realm');
    // A login for a registry with TLS is never sent without it.
    if (!realm.startsWith('https://') && !realm.startsWith(`${scheme}://`)) return undefined;

    const wanted = { service: field('service'), scope: `repository:${reference.path}:pull` };
    let response: Response;
    if (identitytoken) {
      const grant = { grant_type: 'refresh_token', refresh_token: identitytoken, client_id: 'oz-runtime' };
      const body = new URLSearchParams({ ...wanted, ...grant });
      response = await this.#fetch(reference, realm, { method: 'POST', signal, body });
    } else {
      const url = `${realm}${realm.includes('?') ? '&' : '?'}${new URLSearchParams(wanted).toString()}`;
      response = await this.#fetch(reference, url, { signal, headers: basic ? { authorization: basic } : {} });
    }
    if (!response.ok) throw await refusal(reference, response);
    const { token, access_token = token } = (await response.json().catch(() => ({}))) as Partial<
      Record<string, string>
    >;
    return access_token && `Bearer ${access_token}`;
  }

  async #fetch({ canonical }: Reference, url: string, options: RequestInit): Promise<Response> {
    const fetch = await this.#client();
    return fetch(url, options).catch((error: unknown) => {
      const { message, code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      throw unavailable(`Cannot pull ${canonical}: ${message || code}`);
    });
  }
}
