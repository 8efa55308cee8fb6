import { Store } from './store.js';

/** `ended` is a session that the server stopped accepting while the page was open. */
export const session = new Store<'unknown' | 'in' | 'out' | 'ended'>('unknown');

let clockOffset = 0;

/** The time on the server's clock, from which every timestamp in the console comes. */
export const serverNow = (): number => Date.now() + clockOffset;

/** A failed request, with the server's message. It has no status if the server did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number | undefined,
    message: string,
  ) {
    super(message);
  }
}

/** A path with a query, leaving out what is not set. */
export function withQuery(path: string, query: Record<string, string | null | undefined>): string {
  const set = Object.entries(query).filter((entry): entry is [string, string] => typeof entry[1] === 'string');
  return set.length > 0 ? `${path}?${new URLSearchParams(set).toString()}` : path;
}

/** The API's path for a run, or for a `part` of it such as `/logs`. */
export function runPath(runId: string, part = '', executionId?: string | null): string {
  return withQuery(`/v1/runs/${encodeURIComponent(runId)}${part}`, { execution_id: executionId });
}

interface Options {
  method?: string;
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Resolves to a 2xx response, or throws an ApiError. */
export async function request(path: string, options: Options = {}): Promise<Response> {
  const { method, body, signal = AbortSignal.timeout(30_000) } = options;
  const headers = { 'x-oz-console': '1', ...(body && { 'content-type': 'application/json' }), ...options.headers };
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(undefined, 'The server cannot be reached.');
  });
  // The Date header is only good to a second or so.
  const offset = Date.parse(response.headers.get('date') ?? '') - Date.now();
  clockOffset = Math.abs(offset) > 5000 ? offset : 0;
  if (response.ok) return response;

  if (response.status === 401 && session.value === 'in') session.set('ended');
  if (response.status === 401 && session.value === 'unknown') session.set('out');
  const problem = (await response.json().catch(() => ({}))) as { detail?: string };
  throw new ApiError(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

export async function post<T>(path: string, body?: object, signal?: AbortSignal): Promise<T> {
  return (await (await request(path, { method: 'POST', body, signal })).json()) as T;
}

/** For work such as checks and checkpoints, which can be slow and has its own time limit on the server. */
export const postWithoutTimeout = <T>(path: string, body?: object): Promise<T> =>
  post(path, body, new AbortController().signal);

export async function signIn(token: string): Promise<void> {
  await request('/v1/session', { method: 'POST', headers: { authorization: `Bearer ${token}` } });
  await request('/v1/status').catch((error: unknown) => {
    const dropped = error instanceof ApiError && error.status === 401;
    throw dropped
      ? new Error('The token is right, but the browser kept no cookie. Allow cookies for this site.')
      : error;
  });
  session.set('in');
}

export async function signOut(): Promise<void> {
  await request('/v1/session', { method: 'DELETE' });
  session.set('out');
}
