import { Notifier } from '../../async/notifier.js';
import type { EventLog } from '../store/event-log.js';
import type { Executions } from '../store/executions.js';
import type { Chunk, LogStore } from './log-store.js';

function dropped(from: number, to: number): Chunk {
  return {
    bytes: Buffer.from(`[oz-runtime: ${to - from} bytes of output were dropped here, over a log limit]\n`),
    end: to,
  };
}

/**
 * Yields a log from an offset on; with `follow`, until the execution is finished. Each chunk is read from the
 * database when the reader asks for it, so a slow reader costs no memory and holds nothing up.
 */
export async function* readLog(
  { logs, executions, events }: { logs: LogStore; executions: Executions; events: EventLog },
  key: number,
  options: { offset: number; follow: boolean; signal: AbortSignal },
): AsyncGenerator<Chunk> {
  const notifier = new Notifier();
  const reading = { live: options.follow && executions.get(key).state !== 'finished', length: logs.state(key).length };
  const onGrowth = (length: number): void => {
    reading.length = length;
    notifier.notify();
  };
  const unsubscribe = events.subscribe(({ state }) => {
    reading.live &&= state !== 'finished';
    notifier.notify();
  }, key);
  if (options.follow) logs.on(String(key), onGrowth);
  options.signal.addEventListener('abort', notifier.notify);

  try {
    let { offset } = options;
    while ((offset < reading.length || reading.live) && !options.signal.aborted) {
      if (offset >= reading.length) {
        await notifier.wait();
        continue;
      }
      const chunk = logs.after(key, offset) ?? { bytes: Buffer.alloc(0), end: reading.length };
      const start = chunk.end - chunk.bytes.length;
      if (start > offset) yield dropped(offset, start);
      if (start < chunk.end)
        yield start < offset ? { bytes: chunk.bytes.subarray(offset - start), end: chunk.end } : chunk;
      offset = chunk.end;
    }
  } finally {
    logs.off(String(key), onGrowth);
    unsubscribe();
    options.signal.removeEventListener('abort', notifier.notify);
  }
}
