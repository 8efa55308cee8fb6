import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import split from 'split2';

/** Reads a stream of JSON objects, one a line, to its end. A line that is not one is passed over. */
export async function readJsonLines(stream: Readable, each: (message: object) => void): Promise<void> {
  await pipeline(stream, split(), async (lines: AsyncIterable<string>) => {
    for await (const line of lines) {
      let message: unknown;
      try {
        message = JSON.parse(line);
      } catch {
        continue;
      }
      if (typeof message === 'object' && message !== null) each(message);
    }
  });
}
