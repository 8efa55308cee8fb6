import type { FastifyRequest } from 'fastify';
import { Problem } from '../problem.js';

/** Another origin cannot add a header without a preflight, and this server grants none. */
const CONSOLE_HEADER = 'x-oz-console';

/** Reads an X-Forwarded header. Its first value comes from the proxy nearest to the browser. */
function forwarded({ headers }: FastifyRequest, name: 'host' | 'proto'): string | undefined {
  return headers[`x-forwarded-${name}`]?.toString().split(',')[0]?.trim().toLowerCase();
}

/** Whether the browser's own connection is encrypted, be it to this server or to a proxy. */
export function isOverTls(request: FastifyRequest): boolean {
  const { protocol, headers } = request;
  return protocol === 'https' || forwarded(request, 'proto') === 'https' || !!headers.origin?.startsWith('https:');
}

function isSameOrigin(request: FastifyRequest): boolean {
  const { 'sec-fetch-site': site, origin = '', host } = request.headers;
  if (site) return site === 'same-origin';
  // Browsers send no Sec-Fetch-Site over plain HTTP, except to localhost.
  return URL.canParse(origin) && [host?.toLowerCase(), forwarded(request, 'host')].includes(new URL(origin).host);
}

/** Refuses a write that a page of another origin may have caused. SameSite alone admits the host's other ports. */
export function crossSiteProblem(request: FastifyRequest): Problem | undefined {
  if (request.headers[CONSOLE_HEADER] && isSameOrigin(request)) return undefined;
  return new Problem(
    403,
    "A write with a session cookie must come from the console's own origin, with an X-Oz-Console header. " +
      'A proxy must pass on Host or set X-Forwarded-Host.',
  );
}
