import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { ApiError, request } from './client.js';

const RETRY_MS = 1000;
/** The server sends a heartbeat every 15 s, so a longer silence is a connection that died unannounced. */
const IDLE_TIMEOUT_MS = 40_000;

export interface StreamHandlers {
  onOpen: () => void;
  onMessage: (message: EventSourceMessage) => void;
  /** `final` is true if the server refused the request, so that it will not be retried. */
  onBreak: (error: Error, final: boolean) => void;
}

/**
 * Follows server-sent events until the returned function is called, resuming after any break. A hidden tab closes
 * its connection, because a browser allows only six for all the tabs of a site.
 */
export function followStream(path: string, { onOpen, onMessage, onBreak }: StreamHandlers): () => void {
  let lastId: string | undefined;
  let attempt = new AbortController();
  let timer: number | undefined;

  const reconnectIn = (delay: number): void => {
    clearTimeout(timer);
    timer = window.setTimeout(connect, delay);
  };

  async function read(signal: AbortSignal): Promise<never> {
    reconnectIn(IDLE_TIMEOUT_MS);
    const headers = { accept: 'text/event-stream', ...(lastId && { 'last-event-id': lastId }) };
    const { body } = await request(path, { headers, signal });
    onOpen();
    const parser = createParser({
      onEvent(message) {
        lastId = message.id ?? lastId;
        onMessage(message);
      },
    });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (;;) {
      const text = (await reader?.read())?.value;
      if (text === undefined || signal.aborted) throw new Error('The stream ended.');
      reconnectIn(IDLE_TIMEOUT_MS);
      parser.feed(text);
    }
  }

  function disconnect(): void {
    attempt.abort();
    clearTimeout(timer);
  }

  function connect(): void {
    disconnect();
    if (document.hidden) return;
    attempt = new AbortController();
    const { signal } = attempt;
    read(signal).catch((error: unknown) => {
      if (signal.aborted) return;
      const final = error instanceof ApiError && [400, 401, 403, 404].some((status) => status === error.status);
      if (final) stop();
      else reconnectIn(RETRY_MS);
      onBreak(error as Error, final);
    });
  }

  function stop(): void {
    disconnect();
    document.removeEventListener('visibilitychange', connect);
  }

  document.addEventListener('visibilitychange', connect);
  connect();
  return stop;
}
