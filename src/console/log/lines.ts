import { AnsiParser, type Span } from './ansi.js';

/** Browsers cannot scroll much more than this many rows. Past either limit, the oldest fifth is dropped. */
const MAX_LINES = 500_000;
const MAX_CHARACTERS = 64_000_000;
/** A longer line is kept in pieces, so that only those in view are laid out. */
const MAX_LINE_LENGTH = 4000;

export interface Line {
  /** Lines count from 1. The pieces of a long line share one number. */
  number: number;
  continued: boolean;
  text: string;
  spans: Span[];
}

/** A log as lines. Output may be cut anywhere between one `append` and the next. */
export class Lines {
  /** The last one may be unfinished, and is replaced as it grows. */
  readonly all: Line[] = [];
  /** How many have been taken from the start of `all`. */
  dropped = 0;
  readonly #parser = new AnsiParser();
  #unfinished = '';
  #number = 1;
  #continued = false;
  #characters = 0;

  append(output: string): void {
    if (this.#unfinished) this.all.pop();
    const lines = (this.#unfinished + output).split('\n');
    const last = lines.pop() ?? '';
    for (const line of lines) {
      this.#keep(this.#lastPieceOf(line));
      this.#number++;
      this.#continued = false;
    }
    this.#unfinished = this.#lastPieceOf(last);
    if (this.#unfinished) this.all.push(this.#lineOf(this.#unfinished, this.#parser.copy()));

    if (this.all.length <= MAX_LINES && this.#characters <= MAX_CHARACTERS) return;
    const gone = this.all.splice(0, Math.floor(this.all.length / 5));
    this.dropped += gone.length;
    for (const { text } of gone) this.#characters -= text.length;
  }

  /** Drops what a carriage return overwrote, stores the leading pieces of a long line, and returns the last piece. */
  #lastPieceOf(line: string): string {
    let end = line.length;
    while (line[end - 1] === '\r') end--;
    const start = end && line.lastIndexOf('\r', end - 1) + 1;
    if (start > 0) this.#parser.parse(line.slice(0, start));
    let rest = line.slice(start, end + 1);
    while (rest.length > MAX_LINE_LENGTH) {
      // Neither an escape sequence nor a surrogate pair is cut in two.
      const escape = rest.slice(0, MAX_LINE_LENGTH).indexOf('\x1b', MAX_LINE_LENGTH - 40);
      const cut = escape > 0 ? escape : MAX_LINE_LENGTH - Number((rest.codePointAt(MAX_LINE_LENGTH - 1) ?? 0) > 0xffff);
      this.#keep(rest.slice(0, cut));
      this.#continued = true;
      rest = rest.slice(cut);
    }
    return rest;
  }

  #keep(output: string): void {
    const line = this.#lineOf(output, this.#parser);
    this.#characters += line.text.length;
    this.all.push(line);
  }

  #lineOf(output: string, parser: AnsiParser): Line {
    const spans = parser.parse(output);
    return { number: this.#number, continued: this.#continued, text: spans.map(({ text }) => text).join(''), spans };
  }
}
