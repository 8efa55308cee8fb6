const MASK = '***';
const LONGEST_ANCHOR = 8;
/** A line longer than this is let out in pieces. */
const LONGEST_HOLD = 64 * 1024;

type Span = [start: number, end: number];

/** Secrets as strings of bytes, found by their first few: one expression stays fast however many and long they are. */
class Finder {
  readonly #byAnchor = new Map<string, string[]>();
  readonly #anchorLength: number;
  readonly #anchors: RegExp;

  constructor(secrets: readonly string[]) {
    const all = secrets.map((secret) => Buffer.from(secret).toString('latin1')).sort((a, b) => b.length - a.length);
    this.#anchorLength = Math.min(LONGEST_ANCHOR, all.at(-1)?.length ?? LONGEST_ANCHOR);
    for (const secret of all) {
      const anchor = secret.slice(0, this.#anchorLength);
      const group = this.#byAnchor.get(anchor) ?? [];
      if (group.push(secret) === 1) this.#byAnchor.set(anchor, group);
    }
    const literal = (anchor: string): string => Buffer.from(anchor, 'latin1').toString('hex').replace(/../g, '\\x$&');
    this.#anchors = new RegExp([...this.#byAnchor.keys()].map(literal).join('|') || '(?!)', 'g');
  }

  /** Where secrets are, with overlaps joined, and where one may have begun that the text ends in the middle of. */
  scan(text: string): { spans: Span[]; unfinished: number } {
    const spans: Span[] = [];
    let unfinished = text.length;
    this.#anchors.lastIndex = 0;
    for (let match; (match = this.#anchors.exec(text)); this.#anchors.lastIndex = match.index + 1) {
      const start = match.index;
      for (const secret of this.#byAnchor.get(match[0]) ?? []) {
        const end = start + secret.length;
        if (end > text.length && start < unfinished && secret.startsWith(text.slice(start))) unfinished = start;
        if (!text.startsWith(secret, start)) continue;
        const last = spans.at(-1);
        if (last && start < last[1]) last[1] = Math.max(last[1], end);
        else spans.push([start, end]);
        break;
      }
    }
    for (let start = Math.max(text.length - this.#anchorLength + 1, 0); start < unfinished; start++) {
      const tail = text.slice(start);
      for (const anchor of this.#byAnchor.keys()) if (anchor.startsWith(tail)) unfinished = start;
    }
    return { spans, unfinished };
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
    // Most short texts hold no secret, and are not worth compiling an expression for.
    if (text.length < 1000 && !this.secrets.some((secret) => text.includes(secret))) return text;
    return this.split(Buffer.from(text), true).masked.toString();
  }

  /**
   * Masks a stream's next bytes. What is `held` must come first in the next call: an unfinished line, or lines
   * that may be the start of a secret. Nothing is held at the `end`.
   */
  split(bytes: Buffer, end: boolean): { masked: Buffer; held: Buffer } {
    const text = bytes.toString('latin1');
    const { spans, unfinished } = (this.#finder ??= new Finder(this.secrets)).scan(text);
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
