import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';

const HEARTBEAT_MS = 15_000;
/** The bytes that may be buffered for one client. With Node's 16 KiB, a stream would pause after every chunk. */
const MAX_BUFFERED_BYTES = 256 * 1024;
export const EVENT_STREAM = 'text/event-stream';

/** Aborts when the client goes away or the server stops. */
export function abortOnDisconnect(reply: FastifyReply, stopping: AbortSignal): AbortSignal {
  const abort = new AbortController();
  const stop = (): void => {
    stopping.removeEventListener('abort', stop);
    abort.abort();
  };
  stopping.addEventListener('abort', stop);
  reply.raw.once('close', stop);
  if (stopping.aborted || reply.raw.destroyed) stop();
  return abort.signal;
}

/** Formats a server-sent event. JSON keeps a carriage return in the data from starting another field. */
export function serverSentEvent(data: object, fields: { id?: string | number; event?: string }): string {
  const head = Object.entries(fields).map(([name, value]) => `${name}: ${value}\n`);
  return `${head.join('')}data: ${JSON.stringify(data)}\n\n`;
}

/** Sends pieces as fast as the client reads. A failure destroys the connection, so that the client notices it. */
export async function sendStream(
  reply: FastifyReply,
  type: string,
  pieces: AsyncIterable<Buffer | string>,
  signal: AbortSignal,
): Promise<void> {
  const { raw } = reply.hijack();
  const headers = { ...reply.getHeaders(), 'content-type': `${type}; charset=utf-8`, 'x-accel-buffering': 'no' };
  raw.writeHead(200, headers as OutgoingHttpHeaders).flushHeaders();
  const heartbeat =
    type === EVENT_STREAM ? setInterval(() => raw.writableNeedDrain || raw.write(':\n\n'), HEARTBEAT_MS) : undefined;
  try {
    for await (const piece of pieces)
      if (!raw.write(piece) && raw.writableLength > MAX_BUFFERED_BYTES) await once(raw, 'drain', { signal });
    signal.throwIfAborted();
    raw.end();
  } catch (err) {
    if (!signal.aborted) reply.log.error({ err }, 'a stream failed');
    raw.destroy();
  } finally {
    clearInterval(heartbeat);
  }
}
