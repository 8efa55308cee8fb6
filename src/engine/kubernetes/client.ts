import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import type { KubeConfig, KubernetesObject } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { EngineUnavailable } from '../errors.js';
import { HttpError, tolerate } from '../http-error.js';

const ANSWER_MS = 60_000;
const CALLS_AT_ONCE = 64;
const PAGE = 500;
/** These statuses, from the API server or a proxy in front of it, say nothing about the request itself. */
const UNAVAILABLE = new Set([401, 429, 502, 503, 504]);

type Resource = 'pods' | 'configmaps' | 'persistentvolumeclaims' | 'resourcequotas' | 'services' | 'networkpolicies';
export type Query = Record<string, string | number | boolean | string[] | undefined>;

interface Options {
  query?: Query;
  body?: object;
  signal?: AbortSignal;
}

interface Page<T> {
  items: T[];
  metadata: { resourceVersion: string; continue?: string };
}

/** The parts of the library's WebSocket that are used. Its own types are not installed with it. */
export interface Socket {
  send(bytes: Buffer, sent?: (error?: Error | null) => void): void;
  on(event: 'close' | 'pong', listener: () => void): void;
  ping(): void;
  pause(): void;
  resume(): void;
  close(): void;
  terminate(): void;
}

/** `reason` is the code in the API server's Status object, such as `AlreadyExists`. */
export class ApiError extends HttpError {
  constructor(
    status: number,
    message: string,
    readonly reason?: string,
  ) {
    super(status, message);
  }
}

function withQuery(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((one): [string, string] => [name, String(one)]),
  );
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs).toString()}` : path;
}

/** The library is imported late because it takes half a second to load, which only this engine should pay. */
async function loadKubeConfig(): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new (class extends KubeConfig {
    /** This is the only way to give the library's WebSockets a deadline. */
    override applyToHTTPSOptions(options: object): Promise<void> {
      return super.applyToHTTPSOptions(Object.assign(options, { handshakeTimeout: ANSWER_MS }));
    }
  })();
  config.loadFromDefault();
  // With no kubeconfig, the library falls back on port 8080 of this machine, which is likely to be the runtime's own.
  const cluster = config.getCurrentCluster();
  if (!cluster || cluster.server === 'http://localhost:8080') throw new Error('it names no cluster');
  return config;
}

/**
 * One namespace of the API server. The library reads the kubeconfig and logs in. Its own calls are not used,
 * because each opens a new TLS connection and none has a deadline.
 */
export class KubernetesClient {
  #loaded: Promise<KubeConfig> | undefined;
  #pool: { identity: string; agent: http.Agent } | undefined;
  readonly #limit = pLimit(CALLS_AT_ONCE);

  constructor(private readonly chosenNamespace: string | undefined) {}

  async location(): Promise<{ server: string; namespace: string }> {
    const config = await this.#config();
    const own = config.getContextObject(config.currentContext)?.namespace?.trim();
    return {
      server: config.getCurrentCluster()?.server.replace(/\/$/, '') ?? '',
      namespace: this.chosenNamespace ?? own ?? 'default',
    };
  }

  /** `path` starts with a slash, or else with a resource of the namespace. */
  json<T>(method: string, path: string, options: Options = {}): Promise<T> {
    return this.#limit(async () => {
      const response = await this.stream(method, path, options);
      const timer = setTimeout(() => response.destroy(new Error('its answer stalled')), ANSWER_MS);
      const body = await text(response)
        .catch((error: unknown) => Promise.reject(this.lost(error)))
        .finally(() => clearTimeout(timer));
      return JSON.parse(body) as T;
    });
  }

  async *pages<T>(resource: Resource, labelSelector?: string): AsyncIterable<Page<T>> {
    let next: string | undefined;
    do {
      const page = await this.json<Page<T>>('GET', resource, { query: { labelSelector, limit: PAGE, continue: next } });
      yield page;
      next = page.metadata.continue;
    } while (next);
  }

  async all<T>(resource: Resource, labelSelector?: string): Promise<T[]> {
    const all: T[] = [];
    for await (const { items } of this.pages<T>(resource, labelSelector)) all.push(...items);
    return all;
  }

  /** The names of the objects that match a selector, without those that are being deleted. */
  async listNames(resource: Resource, selector: string[]): Promise<string[]> {
    const found = await this.all<KubernetesObject>(resource, selector.join());
    return found.flatMap(({ metadata }) => (metadata?.deletionTimestamp ? [] : (metadata?.name ?? [])));
  }

  /** Reads an object, or resolves to undefined if there is none. */
  find<T>(resource: Resource, name: string): Promise<T | undefined> {
    return this.json<T>('GET', `${resource}/${name}`).catch(tolerate(404));
  }

  /** Replaces an object, or makes it. */
  async put(resource: Resource, body: { metadata: { name: string } }): Promise<void> {
    const replaced = await this.json('PUT', `${resource}/${body.metadata.name}`, { body }).catch(tolerate(404));
    if (!replaced) await this.json('POST', resource, { body });
  }

  async delete(resource: Resource, name: string, query?: Query): Promise<void> {
    await this.json('DELETE', `${resource}/${name}`, { query }).catch(tolerate(404));
  }

  async stream(method: string, path: string, { query, body, signal }: Options): Promise<http.IncomingMessage> {
    const url = (await this.location()).server + withQuery(await this.#absolute(path), query);
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const options: https.RequestOptions = {
      method,
      signal,
      headers: { 'content-type': type, 'user-agent': 'oz-runtime' },
    };
    let response: http.IncomingMessage;
    try {
      await (await this.#config()).applyToHTTPSOptions(options);
      const request = (url.startsWith('https:') ? https : http).request(url, {
        ...options,
        agent: this.#pooled(options),
      });
      const timer = setTimeout(() => request.destroy(new Error('it did not answer in time')), ANSWER_MS);
      request.on('error', () => undefined).on('socket', (socket) => socket.setKeepAlive(true, 30_000));
      const answered = once(request.end(body && JSON.stringify(body)), 'response');
      [response] = (await answered.finally(() => clearTimeout(timer))) as [http.IncomingMessage];
    } catch (error) {
      throw this.lost(error);
    }
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const words = await text(response).catch(() => '');
    const isStatus = response.headers['content-type'] === 'application/json' && words.endsWith('}\n');
    if (!isStatus) throw this.#refusal(status, words.slice(0, 500));
    const { message, reason } = JSON.parse(words) as { message: string; reason?: string };
    throw this.#refusal(status, message, reason);
  }

  /** Opens an attach or an exec. Each message comes with the number of its stream. */
  async socket(path: string, query: Query, receive: (stream: number, bytes: Buffer) => void): Promise<Socket> {
    const config = await this.#config();
    const { WebSocketHandler } = await import('@kubernetes/client-node/dist/web-socket-handler.js');
    try {
      const target = withQuery(await this.#absolute(path), query);
      return (await new WebSocketHandler(config).connect(target, null, (stream, bytes) => {
        receive(stream, bytes);
        return true;
      })) as Socket;
    } catch (event) {
      const { message } = event as { message: string };
      const [, status] = /^Unexpected server response: (\d+)/.exec(message) ?? [];
      throw status ? this.#refusal(Number(status), `The API server answered ${status} to ${path}.`) : this.lost(event);
    }
  }

  lost(error: unknown): EngineUnavailable {
    const { message, code } = error as NodeJS.ErrnoException;
    return new EngineUnavailable(`Cannot reach the Kubernetes API server: ${message || code}`);
  }

  #refusal(status: number, message: string, reason?: string): Error {
    // A token or a certificate may have been renewed in the kubeconfig.
    if (status === 401) this.#loaded = undefined;
    return UNAVAILABLE.has(status)
      ? this.lost(new Error(`it answered ${status}: ${message}`))
      : new ApiError(status, message, reason);
  }

  async #absolute(path: string): Promise<string> {
    if (path.startsWith('/')) return path;
    const group = path.startsWith('networkpolicies') ? '/apis/networking.k8s.io/v1' : '/api/v1';
    return `${group}/namespaces/${(await this.location()).namespace}/${path}`;
  }

  /** The library makes an agent for each request. This keeps the first, and its connections, for each certificate. */
  #pooled({ agent, ca, cert }: https.RequestOptions): http.Agent {
    const identity = [ca, cert].flat().join();
    if (this.#pool?.identity !== identity)
      this.#pool = { identity, agent: Object.assign(agent as http.Agent, { keepAlive: true }) };
    return this.#pool.agent;
  }

  #config(): Promise<KubeConfig> {
    this.#loaded ??= loadKubeConfig().catch((error: unknown) => {
      this.#loaded = undefined;
      // A YAML error goes on to quote the file, which holds credentials.
      const [cause] = (error as Error).message.split('\n');
      throw new EngineUnavailable(`Cannot use the kubeconfig (KUBECONFIG, or ~/.kube/config): ${cause}`);
    });
    return this.#loaded;
  }
}
