const MASK = '***';
const MAX_PREFIX_LENGTH = 8;
const HASH_MULTIPLIER = 0x9e3779b1;
/** A secret that repeats itself is compared again only this close to the end of its last match. */
const SELF_OVERLAP = 256;
/** A line longer than this is released in pieces. */
const MAX_HELD_BYTES = 64 * 1024;

type Span = [start: number, end: number];

/** Finds secrets by a hash of their first bytes, so that a scan costs the same however many there are. */
class SecretFinder {
  readonly #byPrefix = new Map<string, string[]>();
  readonly #prefixLength: number;
  readonly #windowLength: number;
  /** This table has a 1 at the hash of the first bytes of each secret. */
  readonly #filter: Uint8Array;
  readonly #shift: number;

  constructor(secrets: readonly string[]) {
    const all = secrets.map((secret) => Buffer.from(secret).toString('latin1')).sort((a, b) => b.length - a.length);
    this.#prefixLength = Math.min(MAX_PREFIX_LENGTH, all.at(-1)?.length ?? MAX_PREFIX_LENGTH);
    this.#windowLength = Math.min(this.#prefixLength, 4);
    this.#shift = Math.max(Math.clz32(all.length) - 8, 12);
    this.#filter = new Uint8Array(2 ** (32 - this.#shift));
    for (const secret of all) {
      const prefix = secret.slice(0, this.#prefixLength);
      const group = this.#byPrefix.get(prefix) ?? [];
      this.#byPrefix.set(prefix, group);
      group.push(secret);
      const window = Buffer.from(prefix, 'latin1').readUIntBE(0, this.#windowLength);
      this.#filter[Math.imul(window, HASH_MULTIPLIER) >>> this.#shift] = 1;
    }
  }

  /** Returns the spans of secrets, with overlaps joined. From `unfinished` on, the text may be the start of one. */
  scan(bytes: Buffer, text: string): { spans: Span[]; unfinished: number } {
    const spans: Span[] = [];
    let unfinished = text.length;
    let previous: string | undefined;
    for (let start = this.#next(bytes, 0); start >= 0; start = this.#next(bytes, start + 1)) {
      for (const secret of this.#byPrefix.get(text.slice(start, start + this.#prefixLength)) ?? []) {
        const end = start + secret.length;
        const last = spans.at(-1);
        // A long secret that repeats itself would otherwise be compared in full at every byte.
        if (last && secret === previous && start < last[1] - SELF_OVERLAP) continue;
        if (end > text.length && start < unfinished && secret.startsWith(text.slice(start))) unfinished = start;
        if (text[end - 1] !== secret.at(-1) || !text.startsWith(secret, start)) continue;
        if (last && start < last[1]) last[1] = Math.max(last[1], end);
        else spans.push([start, end]);
        previous = secret;
        break;
      }
    }
    for (let start = Math.max(text.length - this.#prefixLength + 1, 0); start < unfinished; start++) {
      const tail = text.slice(start);
      for (const prefix of this.#byPrefix.keys()) if (prefix.startsWith(tail)) unfinished = start;
    }
    return { spans, unfinished };
  }

  /** Returns the next offset at which a secret may start, or -1. */
  #next(bytes: Buffer, from: number): number {
    const filter = this.#filter;
    const shift = this.#shift;
    const length = this.#windowLength;
    const kept = -1 >>> (32 - 8 * length);
    for (let at = from, window = 0; at < bytes.length; at++) {
      window = ((window << 8) | (bytes[at] ?? 0)) & kept;
      if (filter[Math.imul(window, HASH_MULTIPLIER) >>> shift] === 1 && at - length + 1 >= from) return at - length + 1;
    }
    return -1;
  }
}

/** Returns the start of the line that holds `at` or, in a very long line, the start of a character just before it. */
function boundary(text: string, at: number): number {
  const lineStart = at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1;
  if (at - lineStart <= MAX_HELD_BYTES) return lineStart;
  let start = at - 1;
  while (start > at - 4 && (text.charCodeAt(start) & 0xc0) === 0x80) start--;
  return start;
}

/** Replaces secrets with `***`. It works on bytes, so that output which is not UTF-8 passes unchanged. */
export class Masker {
  #finder: SecretFinder | undefined;

  constructor(private readonly secrets: readonly string[]) {}

  mask(text: string): string {
    // Most short texts hold no secret, and are not worth building a finder for.
    if (text.length < 1000 && !this.secrets.some((secret) => text.includes(secret))) return text;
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
    this.#finder ??= new SecretFinder(this.secrets);
    const { spans, unfinished } = this.#finder.scan(bytes, text);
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
