import { Painter, type Span } from './ansi.js';

/** Browsers cannot scroll much more than this many rows. Past either limit, the oldest fifth goes. */
const MOST_LINES = 500_000;
const MOST_CHARACTERS = 64_000_000;
/** A longer line is kept in pieces, so that only those in view are laid out. */
const LONGEST = 4000;

export interface Line {
  /** From 1. The pieces of a long line share theirs. */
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
  readonly #painter = new Painter();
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
    if (this.#unfinished) this.all.push(this.#lineOf(this.#unfinished, this.#painter.copy()));

    if (this.all.length <= MOST_LINES && this.#characters <= MOST_CHARACTERS) return;
    const gone = this.all.splice(0, Math.floor(this.all.length / 5));
    this.dropped += gone.length;
    for (const { text } of gone) this.#characters -= text.length;
  }

  /** Discards what a carriage return wrote over, as in a progress bar, and keeps all but the end of a long line. */
  #lastPieceOf(line: string): string {
    let end = line.length;
    while (line[end - 1] === '\r') end--;
    const start = end && line.lastIndexOf('\r', end - 1) + 1;
    if (start > 0) this.#painter.paint(line.slice(0, start));
    let rest = line.slice(start, end + 1);
    while (rest.length > LONGEST) {
      // Neither an escape sequence nor a surrogate pair is cut in two.
      const escape = rest.slice(0, LONGEST).indexOf('\x1b', LONGEST - 40);
      const cut = escape > 0 ? escape : LONGEST - Number((rest.codePointAt(LONGEST - 1) ?? 0) > 0xffff);
      this.#keep(rest.slice(0, cut));
      this.#continued = true;
      rest = rest.slice(cut);
    }
    return rest;
  }

  #keep(output: string): void {
    const line = this.#lineOf(output, this.#painter);
    this.#characters += line.text.length;
    this.all.push(line);
  }

  #lineOf(output: string, painter: Painter): Line {
    const spans = painter.paint(output);
    return { number: this.#number, continued: this.#continued, text: spans.map(({ text }) => text).join(''), spans };
  }
}
