import { SecretFinder } from './secret-finder.js';
import { spellings } from './spellings.js';

const MASK = '***';
/** A line longer than this is released in pieces. */
const MAX_HELD_BYTES = 64 * 1024;

/** Returns the start of the line that holds `at` or, in a very long line, the start of a character just before it. */
function boundary(text: string, at: number): number {
  const lineStart = at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1;
  if (at - lineStart <= MAX_HELD_BYTES) return lineStart;
  let start = at - 1;
  while (start > at - 4 && (text.charCodeAt(start) & 0xc0) === 0x80) start--;
  return start;
}

/** Replaces each spelling of the secrets with `***`. It works on bytes, so that what is not UTF-8 passes unchanged. */
export class Masker {
  #finder: SecretFinder | undefined;

  constructor(private readonly secrets: readonly string[]) {}

  mask(text: string): string {
    const bytes = Buffer.from(text);
    const { masked } = this.split(bytes, true);
    return masked.equals(bytes) ? text : masked.toString();
  }

  /**
   * Masks a stream's next bytes. What is `held` must come first in the next call: an unfinished line, or lines
   * that may be the start of a secret. Nothing is held at the `end`.
   */
  split(bytes: Buffer, end: boolean): { masked: Buffer; held: Buffer } {
    const text = bytes.toString('latin1');
    this.#finder ??= new SecretFinder(spellings(this.secrets));
    const { spans, unfinished } = this.#finder.scan(bytes);
    let cut = end ? text.length : boundary(text, unfinished);
    // The cut must not fall inside a secret, so it moves back before any that crosses it.
    for (const [start, stop] of spans.toReversed()) {
      if (stop <= cut) break;
      // Only a secret that overlaps itself again and again can be this long, and holding it would have no bound.
      if (start < cut && stop - start > 4 * MAX_HELD_BYTES) {
        cut = stop;
        break;
      }
      if (start < cut) cut = boundary(text, start);
      spans.pop();
    }

    const held = Buffer.from(bytes.subarray(cut));
    if (spans.length === 0) return { masked: bytes.subarray(0, cut), held };
    const kept = spans.map(([start], index) => text.slice(spans[index - 1]?.[1] ?? 0, start));
    return { masked: Buffer.from([...kept, text.slice(spans.at(-1)?.[1], cut)].join(MASK), 'latin1'), held };
  }
}
