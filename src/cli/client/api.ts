import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { CommandError } from '../exit.js';
import { causeOf, GATEWAY_STATUSES, isConnectionError, send } from './http.js';
import { refusalOf } from './refusal.js';
import { findTarget, routeUrl } from './target.js';

export type Query = Record<string, string | number | boolean | undefined>;

export interface CallOptions {
  query?: Query;
  body?: object;
  headers?: Record<string, string>;
  /** The longest silence to bear, in milliseconds. 0 is no limit. */
  silence?: number;
}

/** Longer than a held reply, and than three heartbeats of an event stream. */
const SILENCE_MS = 50_000;
const KINDS: Record<number, CommandError['kind']> = { 400: 'usage', 401: 'denied', 403: 'denied', 404: 'noSuchRun' };
const TRUST = ' Set NODE_EXTRA_CA_CERTS to trust a private CA, or OZ_RUNTIME_TLS_CERT for the server on this machine.';

/** Calls the runtime and gives the reply's body. The server is found anew each time, as a restart may move it. */
export async function open(
  method: string,
  path: string,
  { query = {}, body, headers, silence = SILENCE_MS }: CallOptions = {},
): Promise<Readable> {
  const { url: server, token, tls } = await findTarget(process.env);
  const url = routeUrl(server, path);
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, String(value));
  const reply = await send(url, {
    method,
    headers: { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }), ...headers },
    body: body && JSON.stringify(body),
    silence,
    tls,
  }).catch((error: unknown) => {
    const message = `Cannot reach ${server.origin}: ${causeOf(error)}.`;
    if (isConnectionError(error)) throw new CommandError('unreachable', message);
    throw new Error(message + (server.protocol === 'https:' ? TRUST : ''));
  });
  if (reply.status < 300) return reply.body;

  const kind = GATEWAY_STATUSES.includes(reply.status) ? 'unreachable' : KINDS[reply.status];
  const detail = await refusalOf(reply);
  if (kind === 'usage' || kind === 'noSuchRun') throw new CommandError(kind, detail);
  throw new CommandError(kind ?? 'failed', `${server.origin} answered ${reply.status}: ${detail}`);
}

/** Rethrows an error met in reading a reply, as the loss of the server if that is what it was. */
export function brokenOff(error: unknown): never {
  throw isConnectionError(error) ? new CommandError('unreachable', 'The server broke off its reply.') : error;
}

export async function read(method: string, path: string, options?: CallOptions): Promise<string> {
  return text(await open(method, path, options)).catch(brokenOff);
}

export async function call<T>(method: string, path: string, options?: CallOptions): Promise<T> {
  const words = await read(method, path, options);
  try {
    return JSON.parse(words) as T;
  } catch {
    throw new Error("The reply is not JSON. Check that OZ_RUNTIME_URL is the runtime's own.");
  }
}
