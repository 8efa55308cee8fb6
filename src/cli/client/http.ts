import type { IncomingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { Readable } from 'node:stream';

export interface Request {
  method: string;
  headers: Record<string, string>;
  body?: Buffer | string;
  /** How long the server may send nothing, in milliseconds, before or during the reply. */
  idleTimeout: number;
  tls?: RequestOptions;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** What a proxy answers while the runtime behind it restarts. */
export const GATEWAY_STATUSES = [502, 503, 504];

function isProxied({ protocol, hostname }: URL): boolean {
  const name = `${protocol.slice(0, -1)}_proxy`;
  return (
    !!(process.env[name] ?? process.env[name.toUpperCase()]) && !/^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname)
  );
}

async function sendByProxy(url: URL, { method, headers, body, idleTimeout }: Request): Promise<Reply> {
  const { EnvHttpProxyAgent, request } = await import('undici');
  const dispatcher = new EnvHttpProxyAgent({ proxyTunnel: false, pipelining: 0, connectTimeout: idleTimeout });
  const timeouts = { headersTimeout: idleTimeout, bodyTimeout: idleTimeout };
  const reply = await request(url, { dispatcher, method, headers, body, ...timeouts });
  return { status: reply.statusCode, headers: reply.headers, body: reply.body };
}

/** Sends one request, and follows no redirect. It avoids `fetch`, which takes longer to load than a whole dispatch. */
export function send(url: URL, options: Request): Promise<Reply> {
  if (!options.tls && isProxied(url)) return sendByProxy(url, options);
  const { method, headers, body, idleTimeout, tls } = options;
  // An `import` of node:http touches every export, and on newer Node some of those load fetch.
  const { request } =
    url.protocol === 'https:' ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers, timeout: idleTimeout, agent: false, ...tls }, (incoming) =>
      resolve({ status: incoming.statusCode ?? 0, headers: incoming.headers, body: incoming }),
    );
    outgoing.on('timeout', () =>
      outgoing.destroy(Object.assign(new Error('no answer in time'), { code: 'ETIMEDOUT' })),
    );
    outgoing.on('error', reject).end(body);
  });
}

/** True if the connection failed, as in a restart. A bad certificate or header is not worth a retry, so it is false. */
export function isConnectionError(error: unknown): boolean {
  const { code = '' } = error as NodeJS.ErrnoException;
  return /^(E(?!RR_|PROTO)[A-Z_]+|UND_ERR_(SOCKET|\w+_TIMEOUT))$/.test(code);
}

/** An error's message or else its code, since Node gives no message when every address of a host fails. */
export function causeOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return message.trim() || String(code);
}

export function parseHttpUrl(text: string): URL | undefined {
  const url = URL.parse(text.trim());
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}
