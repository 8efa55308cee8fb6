const MASK = '***';
const LONGEST_ANCHOR = 8;
const SPREAD = 0x9e3779b1;
const SELF_OVERLAP = 256;
/** A line longer than this is let out in pieces. */
const LONGEST_HOLD = 64 * 1024;

type Span = [start: number, end: number];

/** Secrets as strings of bytes, found by a hash of their first few, so that a scan costs the same however many there are. */
class Finder {
  readonly #byAnchor = new Map<string, string[]>();
  readonly #anchorLength: number;
  readonly #windowLength: number;
  /** Has a 1 at the hash of each secret's first bytes. */
  readonly #filter: Uint8Array;
  readonly #shift: number;

  constructor(secrets: readonly string[]) {
    const all = secrets.map((secret) => Buffer.from(secret).toString('latin1')).sort((a, b) => b.length - a.length);
    this.#anchorLength = Math.min(LONGEST_ANCHOR, all.at(-1)?.length ?? LONGEST_ANCHOR);
    this.#windowLength = Math.min(this.#anchorLength, 4);
    this.#shift = Math.max(Math.clz32(all.length) - 8, 12);
    this.#filter = new Uint8Array(2 ** (32 - this.#shift));
    for (const secret of all) {
      const anchor = secret.slice(0, this.#anchorLength);
      const group = this.#byAnchor.get(anchor) ?? [];
      if (group.push(secret) === 1) this.#byAnchor.set(anchor, group);
      this.#filter[Math.imul(Buffer.from(anchor, 'latin1').readUIntBE(0, this.#windowLength), SPREAD) >>> this.#shift] =
        1;
    }
  }

  /** Where secrets are, with overlaps joined, and where one may have begun that the text ends in the middle of. */
  scan(bytes: Buffer, text: string): { spans: Span[]; unfinished: number } {
    const spans: Span[] = [];
    let [unfinished, previous] = [text.length, ''];
    for (let start = this.#next(bytes, 0); start >= 0; start = this.#next(bytes, start + 1)) {
      for (const secret of this.#byAnchor.get(text.slice(start, start + this.#anchorLength)) ?? []) {
        const [end, last] = [start + secret.length, spans.at(-1)];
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
    for (let start = Math.max(text.length - this.#anchorLength + 1, 0); start < unfinished; start++) {
      const tail = text.slice(start);
      for (const anchor of this.#byAnchor.keys()) if (anchor.startsWith(tail)) unfinished = start;
    }
    return { spans, unfinished };
  }

  /** The next place from `from` on at which a secret may start, or -1. */
  #next(bytes: Buffer, from: number): number {
    const [filter, shift, length] = [this.#filter, this.#shift, this.#windowLength];
    const kept = -1 >>> (32 - 8 * length);
    for (let at = from, window = 0; at < bytes.length; at++) {
      window = ((window << 8) | (bytes[at] ?? 0)) & kept;
      if (filter[Math.imul(window, SPREAD) >>> shift] === 1 && at - length + 1 >= from) return at - length + 1;
    }
    return -1;
  }
}

/** The start of the line at `at` or, in a very long line, of the character. */
function boundary(text: string, at: number): number {
  const lineStart = at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1;
  if (at - lineStart <= LONGEST_HOLD) return lineStart;
  let start = at - 1;
  while (start > at - 4 && (text.charCodeAt(start) & 0xc0) === 0x80) start--;
  return start;
}

/** Replaces secrets with `***`. It works on bytes, so that output which is not UTF-8 passes unchanged. */
export class Masker {
  #finder: Finder | undefined;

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
    const { spans, unfinished } = (this.#finder ??= new Finder(this.secrets)).scan(bytes, text);
    let cut = end ? text.length : boundary(text, unfinished);
    for (let last; (last = spans.at(-1)) && last[1] > cut; spans.pop()) {
      // Only a secret that overlaps itself again and again can be this long, and holding it would have no bound.
      if (last[0] < cut && last[1] - last[0] > 4 * LONGEST_HOLD) {
        cut = last[1];
        break;
      }
      if (last[0] < cut) cut = boundary(text, last[0]);
    }

    const held = Buffer.from(bytes.subarray(cut));
    if (spans.length === 0) return { masked: bytes.subarray(0, cut), held };
    const kept = spans.map(([start], index) => text.slice(spans[index - 1]?.[1] ?? 0, start));
    return { masked: Buffer.from([...kept, text.slice(spans.at(-1)?.[1], cut)].join(MASK), 'latin1'), held };
  }
}
