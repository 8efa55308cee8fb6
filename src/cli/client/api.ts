import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { CommandError } from '../exit.js';
import { errorDetail } from './error-detail.js';
import { findServer, routeUrl } from './find-server.js';
import { causeOf, GATEWAY_STATUSES, isConnectionError, type Reply, send } from './http.js';

export type Query = Record<string, string | number | boolean | undefined>;

export interface CallOptions {
  query?: Query;
  body?: object;
  headers?: Record<string, string>;
  /** How long the server may send nothing, in milliseconds, or NO_TIMEOUT. */
  idleTimeout?: number;
}

/** Node's HTTP client and undici both read a timeout of 0 as none. */
export const NO_TIMEOUT = 0;
/** This is longer than a long poll, and than three heartbeats of an event stream. */
const IDLE_TIMEOUT_MS = 50_000;
const ERROR_KINDS: Record<number, CommandError['kind']> = {
  400: 'usage',
  401: 'denied',
  403: 'denied',
  404: 'noSuchRun',
};
const TLS_HINT =
  ' Set NODE_EXTRA_CA_CERTS to trust a private CA, or OZ_RUNTIME_TLS_CERT for the server on this machine.';

/** Calls the API and returns a 2xx reply. Each call looks the server up, since a restart may change its port. */
export async function request(
  method: string,
  path: string,
  { query = {}, body, headers, idleTimeout = IDLE_TIMEOUT_MS }: CallOptions = {},
): Promise<Reply> {
  const { url: server, token, tls } = await findServer(process.env);
  const url = routeUrl(server, path);
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, String(value));
  const reply = await send(url, {
    method,
    headers: { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }), ...headers },
    body: body && JSON.stringify(body),
    idleTimeout,
    tls,
  }).catch((error: unknown) => {
    const message = `Cannot reach ${server.origin}: ${causeOf(error)}.`;
    if (isConnectionError(error)) throw new CommandError('unreachable', message);
    throw new Error(message + (server.protocol === 'https:' ? TLS_HINT : ''));
  });
  if (reply.status < 300) return reply;

  const kind = GATEWAY_STATUSES.includes(reply.status) ? 'unreachable' : ERROR_KINDS[reply.status];
  const detail = await errorDetail(reply);
  if (kind === 'usage' || kind === 'noSuchRun') throw new CommandError(kind, detail);
  throw new CommandError(kind ?? 'failed', `${server.origin} answered ${reply.status}: ${detail}`);
}

export async function open(method: string, path: string, options?: CallOptions): Promise<Readable> {
  return (await request(method, path, options)).body;
}

/** Rethrows an error from reading a reply. A lost connection becomes an `unreachable` CommandError. */
export function rethrowReadError(error: unknown): never {
  throw isConnectionError(error) ? new CommandError('unreachable', 'The server broke off its reply.') : error;
}

export async function read(method: string, path: string, options?: CallOptions): Promise<string> {
  return text(await open(method, path, options)).catch(rethrowReadError);
}

export async function call<T>(method: string, path: string, options?: CallOptions): Promise<T> {
  const reply = await read(method, path, options);
  try {
    return JSON.parse(reply) as T;
  } catch {
    throw new Error("The reply is not JSON. Check that OZ_RUNTIME_URL is the runtime's own.");
  }
}
