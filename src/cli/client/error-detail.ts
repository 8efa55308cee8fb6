import { text } from 'node:stream/consumers';
import type { Reply } from './http.js';

/** The reason in an error reply: the runtime's `detail`, or the start of whatever a proxy wrote. */
export async function errorDetail({ body }: Reply): Promise<string> {
  const reply = await text(body).catch(() => '');
  try {
    const { detail } = JSON.parse(reply) as { detail?: unknown };
    if (typeof detail === 'string') return detail;
  } catch {
    // A reply that is not JSON came from a proxy.
  }
  return reply.replace(/\s+/g, ' ').slice(0, 200);
}
