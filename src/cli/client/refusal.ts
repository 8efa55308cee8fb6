import { text } from 'node:stream/consumers';
import type { Reply } from './http.js';

/** The reason in an error reply: the runtime's `detail`, or the start of whatever a proxy wrote. */
export async function refusalOf({ body }: Reply): Promise<string> {
  const words = await text(body).catch(() => '');
  try {
    const { detail } = JSON.parse(words) as { detail?: unknown };
    if (typeof detail === 'string') return detail;
  } catch {
    // Not from the runtime.
  }
  return words.replace(/\s+/g, ' ').slice(0, 200);
}
