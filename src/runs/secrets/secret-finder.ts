const HASH_MULTIPLIER = 0x9e3779b1;
/** A longer pattern is found in pieces, because following a pattern takes one state for each of its bytes. */
const MAX_PATTERN_LENGTH = 16 * 1024;
/** The automaton is discarded when it has grown by this many transitions, which bounds its memory. */
const MAX_TRANSITIONS = 50_000;

export type Span = [start: number, end: number];

/** A state stands for the longest end of the text so far with which some pattern starts. */
interface State {
  id: number;
  /** The length of that end. */
  depth: number;
  /** The range of the sorted patterns that start with it and are longer. */
  from: number;
  to: number;
  /** The state for the next shorter such end. Only the root has none. */
  failure?: State;
  /** The length of the longest pattern that ends here, or 0. */
  matched: number;
}

/** An Aho-Corasick automaton. It makes a state only when a text reaches it, so it costs nothing to build. */
class Automaton {
  readonly root: State;
  readonly #transitions = new Map<number, State>();

  /** The patterns must be sorted and distinct. */
  constructor(private readonly patterns: readonly string[]) {
    this.root = { id: 0, depth: 0, from: 0, to: patterns.length, failure: undefined, matched: 0 };
  }

  get size(): number {
    return this.#transitions.size;
  }

  step(state: State, byte: number): State {
    return this.#transitions.get(state.id * 256 + byte) ?? this.#addTransitions(state, byte);
  }

  /** A state's transition depends on that of its failure state, so the missing ones are added shortest first. */
  #addTransitions(state: State, byte: number): State {
    const missing: State[] = [];
    let known: State | undefined;
    for (let source: State | undefined = state; source && !known; source = source.failure) {
      known = this.#transitions.get(source.id * 256 + byte);
      if (!known) missing.push(source);
    }
    let target = known ?? this.root;
    for (const source of missing.reverse()) {
      target = this.#child(source, byte, target) ?? target;
      this.#transitions.set(source.id * 256 + byte, target);
    }
    return target;
  }

  #child(parent: State, byte: number, failure: State): State | undefined {
    const from = this.#lowerBound(parent, byte);
    const to = this.#lowerBound(parent, byte + 1);
    if (from === to) return undefined;
    const id = this.size + 1;
    const depth = parent.depth + 1;
    if (this.patterns[from]?.length === depth) return { id, depth, from: from + 1, to, failure, matched: depth };
    return { id, depth, from, to, failure, matched: failure.matched };
  }

  /** Returns the first of a state's patterns whose next byte is at least `byte`. */
  #lowerBound({ from, to, depth }: State, byte: number): number {
    while (from < to) {
      const middle = (from + to) >>> 1;
      if ((this.patterns[middle]?.charCodeAt(depth) ?? 0) < byte) from = middle + 1;
      else to = middle;
    }
    return from;
  }
}

/** Returns a text's UTF-8 with one character for each byte. */
export function byteString(text: string): string {
  return Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString('latin1');
}

/** Cuts a pattern into equal pieces, so that none is short enough to match by chance. */
function pieces(pattern: string): string[] {
  if (pattern.length <= MAX_PATTERN_LENGTH) return [pattern];
  const count = Math.ceil(pattern.length / MAX_PATTERN_LENGTH);
  const offset = (index: number): number => Math.floor((index * pattern.length) / count);
  return Array.from({ length: count }, (_, index) => pattern.slice(offset(index), offset(index + 1)));
}

/** Adds a span that ends after all the others, and joins it with those that it overlaps. */
function addSpan(spans: Span[], start: number, end: number): void {
  for (let last = spans.at(-1); last && start < last[1]; last = spans.at(-1)) {
    start = Math.min(start, last[0]);
    spans.pop();
  }
  spans.push([start, end]);
}

/** Finds many strings in one pass, however alike they are. A hash of their first bytes skips most of the text. */
export class SecretFinder {
  readonly #patterns: string[];
  readonly #windowLength: number;
  /** This table has a 1 at the hash of the first bytes of each pattern. */
  readonly #filter: Uint8Array;
  readonly #shift: number;
  #automaton: Automaton;
  #sizeLimit = MAX_TRANSITIONS;

  constructor(strings: readonly string[]) {
    const sorted = strings.flatMap((text) => pieces(byteString(text))).sort();
    this.#patterns = sorted.filter((pattern, index) => pattern !== '' && pattern !== sorted[index + 1]);
    this.#automaton = new Automaton(this.#patterns);
    this.#windowLength = this.#patterns.reduce((least, { length }) => Math.min(least, length), 4);
    this.#shift = Math.max(Math.clz32(this.#patterns.length) - 8, 10);
    this.#filter = new Uint8Array(2 ** (32 - this.#shift));
    for (const pattern of this.#patterns) {
      let window = 0;
      for (let at = 0; at < this.#windowLength; at++) window = (window << 8) | pattern.charCodeAt(at);
      this.#filter[Math.imul(window, HASH_MULTIPLIER) >>> this.#shift] = 1;
    }
  }

  /** Returns the spans of secrets, with overlaps joined. From `unfinished` on, the bytes may be the start of one. */
  scan(bytes: Buffer): { spans: Span[]; unfinished: number } {
    const spans: Span[] = [];
    let state = this.#automaton.root;
    let candidate = this.#nextCandidate(bytes, 0);
    let at = candidate;
    while (at < bytes.length) {
      if (this.#automaton.size > this.#sizeLimit) state = this.#restart(bytes.subarray(at - state.depth, at));
      state = this.#automaton.step(state, bytes[at++] ?? 0);
      if (state.matched > 0) addSpan(spans, at - state.matched, at);
      // The filter takes over once the candidate has failed and less than a window of another has been read.
      if (state.depth < this.#windowLength && at - state.depth > candidate) {
        candidate = this.#nextCandidate(bytes, at - state.depth);
        at = candidate;
        state = this.#automaton.root;
      }
    }
    while (state.from === state.to && state.failure) state = state.failure;
    return { spans, unfinished: bytes.length - state.depth };
  }

  /** Replaces the automaton with an empty one, and returns its state after `recent`. */
  #restart(recent: Buffer): State {
    const automaton = new Automaton(this.#patterns);
    const state = recent.reduce((reached, byte) => automaton.step(reached, byte), automaton.root);
    this.#automaton = automaton;
    this.#sizeLimit = automaton.size + MAX_TRANSITIONS;
    return state;
  }

  /** Returns the next offset at which a pattern may start. The last bytes are too few to hash, so they all may. */
  #nextCandidate(bytes: Buffer, from: number): number {
    const filter = this.#filter;
    const shift = this.#shift;
    const length = this.#windowLength;
    const kept = -1 >>> (32 - 8 * length);
    for (let at = from, window = 0; at < bytes.length; at++) {
      window = ((window << 8) | (bytes[at] ?? 0)) & kept;
      if (filter[Math.imul(window, HASH_MULTIPLIER) >>> shift] === 1 && at - length + 1 >= from) return at - length + 1;
    }
    return Math.max(from, bytes.length - length + 1);
  }
}
