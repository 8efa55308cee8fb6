/* eslint-disable no-control-regex -- control characters are this file's subject */

const COLOUR = /^\x1b\[[\d;:]*m$/;
/** Matches a whole escape sequence, or else one control character, so nothing that a terminal acts on is left. */
const UNSAFE =
  /\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
/** The start of a sequence or of a CRLF, which the next piece may finish. */
const UNFINISHED = /(?:\r|\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[\]PX^_][^\x07\x1b\n]{0,2048}\x1b?|[ -/]{0,4}))$/;

/** Strips control characters. A lone carriage return becomes a newline, so that no line hides another. */
export function plain(text: string, colours = false): string {
  return text.replace(/\r\n?/g, '\n').replace(UNSAFE, (found) => (colours && COLOUR.test(found) ? found : ''));
}

export function oneLine(text: string): string {
  return plain(text).replace(/\s+/g, ' ').trim();
}

/** `plain` for text that comes in pieces, which may split a sequence. */
export class PlainStream {
  #held = '';
  #coloured = false;

  constructor(private readonly colours: boolean) {}

  push(piece: string): string {
    const text = this.#held + piece;
    this.#held = UNFINISHED.exec(text)?.[0] ?? '';
    const safe = plain(text.slice(0, text.length - this.#held.length), this.colours);
    this.#coloured ||= safe.includes('\x1b');
    return safe;
  }

  /** Returns any text that was held back, and resets the colour if one was set. */
  end(): string {
    return plain(this.#held) + (this.#coloured ? '\x1b[0m' : '');
  }
}

/** JSON for a terminal: it also escapes the control characters that JSON.stringify leaves as they are. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
