import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import split from 'split2';

/** Reads a stream of JSON objects, one on each line, to its end. Any other line is skipped. */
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
