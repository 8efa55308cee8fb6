import type { Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type Modem from 'docker-modem';
import { EngineUnavailable, LaunchError } from '../errors.js';
import { HttpError, tolerate } from '../http-error.js';
import type { Endpoint } from './endpoint.js';
import { openModem } from './modem.js';

const OLDEST_API = 40;
const NEWEST_API = 52;
const DEADLINE_MS = 120_000;
const SUCCESS = { 101: true, 200: true, 201: true, 204: true, 304: true } as const;
const CONNECTION_FIXES: Partial<Record<string, string>> = {
  EACCES: " Add this user to the socket's group; under SELinux, give the runtime's container label=disable.",
  ENOENT: ' Start it, or set DOCKER_HOST.',
  ECONNREFUSED: ' Start it, or set DOCKER_HOST.',
};
const LAUNCH_HINTS = {
  sidecar_prep: "Check the sidecar's image and the engine's free space.",
  container_create: 'Check the settings that shape a sandbox: volumes, network, oci_runtime, memory and disk_quota.',
  container_start: "Check the engine's own log, the image's USER, and the volumes, network and oci_runtime settings.",
};

export class DockerError extends HttpError {}

/** A rejection handler that turns a DockerError into a LaunchError with this reason. */
export function failedAt(reason: keyof typeof LAUNCH_HINTS): (error: unknown) => never {
  return (error) => {
    throw error instanceof DockerError ? new LaunchError(reason, error.message, LAUNCH_HINTS[reason]) : error;
  };
}

interface Call {
  query?: Record<string, string | number | boolean | object>;
  body?: object;
  archive?: Readable | Buffer;
  headers?: Record<string, string>;
  /** The time limit in milliseconds. For `stream` and `hijack`, it ends when the headers arrive. */
  deadline?: number;
  signal?: AbortSignal;
  /** The engine passes on a registry's status, so a 503 does not mean that the engine is down. */
  relayed?: boolean;
  /** The call takes a new connection instead of a pooled one. */
  fresh?: boolean;
}

type Method = 'GET' | 'HEAD' | 'POST' | 'PUT' | 'DELETE';

interface DockerVersion {
  Version: string;
  ApiVersion: string;
  MinAPIVersion?: string;
  Os: string;
  Arch: string;
  Components?: { Name: string }[];
}

/**
 * Calls Docker's API through dockerode's modem alone, and always as a stream. The rest of dockerode puts bodies in
 * URLs, hangs when a connection drops after the headers, and takes a failed pull for a success.
 */
export class DockerClient {
  readonly #pooled: Modem;
  readonly #fresh: Modem;
  /** Until `negotiate` has chosen an API version, the engine uses its newest. */
  #prefix = '';

  constructor(readonly endpoint: Endpoint) {
    this.#pooled = openModem(endpoint, true);
    this.#fresh = openModem(endpoint, false);
  }

  /** Agrees on an API version, over a new connection: an engine that is shutting down still answers on old ones. */
  async negotiate(): Promise<DockerVersion> {
    const version = await this.json<DockerVersion>('GET', '/version', { deadline: 10_000, fresh: true });
    const minor = (api = '1.0'): number => Number(api.split('.')[1]);
    const chosen = Math.max(Math.min(minor(version.ApiVersion), NEWEST_API), minor(version.MinAPIVersion));
    if (Number.isNaN(chosen) || chosen < OLDEST_API) {
      const { label } = this.endpoint;
      throw new EngineUnavailable(`${label} offers API ${version.ApiVersion}. Upgrade to Docker 20.10 or later.`);
    }
    this.#prefix = `/v1.${chosen}`;
    return version;
  }

  /** Makes a call whose answer is JSON. */
  async json<T>(method: Method, path: string, call: Call = {}): Promise<T> {
    const body = await this.call(method, path, call);
    try {
      return JSON.parse(body) as T;
    } catch {
      throw this.lost(new Error('its reply is not JSON'));
    }
  }

  /** Reads an object, or resolves to undefined if there is none. */
  find<T>(path: string): Promise<T | undefined> {
    return this.json<T>('GET', path).catch(tolerate(404));
  }

  /** Makes a call, and resolves to the whole body of its answer. */
  async call(method: Method, path: string, call: Call = {}): Promise<string> {
    const response = await this.stream(method, path, call);
    const timer = setTimeout(() => response.destroy(new Error('timed out')), call.deadline ?? DEADLINE_MS);
    return text(response)
      .catch((error: unknown) => Promise.reject(this.lost(error)))
      .finally(() => clearTimeout(timer));
  }

  /** Resolves to true once the object is gone, or to false if it is in use. */
  async delete(path: string, query?: Call['query']): Promise<boolean> {
    const deleted = this.call('DELETE', path, { query }).catch(tolerate(404));
    return (await deleted.then(() => true, tolerate(409))) ?? false;
  }

  /** The engine may have closed a pooled connection, so a call that is safe to repeat is retried on a new one. */
  stream(method: Method, path: string, call: Call = {}): Promise<Readable> {
    return this.#dial(method, path, call).catch((error: unknown) => {
      const { code } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
      const repeatable = !call.fresh && (method === 'GET' || method === 'DELETE');
      if (!repeatable || (code !== 'ECONNRESET' && code !== 'EPIPE')) throw error;
      return this.#dial(method, path, { ...call, fresh: true });
    });
  }

  /** Extracts a tar archive at a path of a container, which need not be running. */
  async putArchive(container: string, path: string, archive: Readable | Buffer, deadline?: number): Promise<void> {
    await this.call('PUT', `/containers/${container}/archive`, { query: { path }, archive, deadline });
  }

  /** Takes the connection over, for a process's input and output. */
  hijack(path: string, call: Call): Promise<Duplex> {
    return this.#dial('POST', path, { ...call, fresh: true }, { hijack: true });
  }

  lost(cause: unknown): EngineUnavailable {
    const { code, message } = cause as NodeJS.ErrnoException;
    const fix = CONNECTION_FIXES[code ?? ''] ?? '';
    const words = `Docker at ${this.endpoint.label} does not answer (${code ?? message.slice(0, 200).trim()}).${fix}`;
    return new EngineUnavailable(words, { cause });
  }

  #dial(method: Method, path: string, call: Call, { hijack = false } = {}): Promise<Duplex> {
    const modem = call.fresh ? this.#fresh : this.#pooled;
    const versioned = path === '/version' ? path : this.#prefix + path;
    const query = Object.entries(call.query ?? {}).map(
      ([name, value]) => `${name}=${encodeURIComponent(typeof value === 'object' ? JSON.stringify(value) : value)}`,
    );
    const abort = new AbortController();
    const cancel = (): void => abort.abort();
    const timer = setTimeout(cancel, call.deadline ?? DEADLINE_MS);
    call.signal?.addEventListener('abort', cancel);
    if (call.signal?.aborted) cancel();
    const release = (): void => call.signal?.removeEventListener('abort', cancel);

    return new Promise((resolve, reject) => {
      const options = {
        method,
        // The modem drops the last character of a path that has a query but no options of its own to add.
        path: query.length > 0 ? `${versioned}?${query.join('&')}&` : versioned,
        options: {},
        headers: { ...call.headers, 'Content-Type': call.archive ? 'application/x-tar' : 'application/json' },
        // Without a body, even an empty one, the headers of a hijacking request are never sent.
        file: call.archive ?? (method === 'POST' ? Buffer.from(call.body ? JSON.stringify(call.body) : '') : undefined),
        isStream: true,
        hijack,
        openStdin: hijack,
        statusCodes: SUCCESS,
        abortSignal: abort.signal,
      };
      modem.dial(options, (error, result) => {
        clearTimeout(timer);
        if (!error) {
          // Whoever reads the stream sees its error; this keeps one that comes earlier from ending the process.
          resolve((result as Duplex).on('error', release).on('close', release));
          return;
        }
        release();
        const { statusCode } = error as { statusCode?: number };
        const words = error.message.replace(/^\(HTTP code \d+\) \w+ - /, '').trim();
        // A status of 502 or more comes from a proxy in front of the engine, and means that the engine is down.
        if (statusCode && (statusCode < 502 || call.relayed)) reject(new DockerError(statusCode, words));
        else reject(this.lost(abort.signal.aborted && !call.signal?.aborted ? new Error('timed out') : error));
      });
    });
  }
}
