import Anser from 'anser';

export interface Span {
  text: string;
  /** CSS colours. */
  color?: string;
  background?: string;
  /** Such as `bold underline`. */
  decorations?: string;
}

/* eslint-disable no-control-regex -- Control characters are the subject. */
/** Matches all controls but colours: titles, links, cursor movement, other escapes (even cut off) and stray bytes. */
const IGNORED =
  /\x1b\][^\x07\x1b]*(\x07|\x1b\\)?|\x1b(?!\[[\d;]*m)(\[[0-?]*[ -/]*[@-~]?|[ -/]*[0-~]?)|[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f]/g;
/* eslint-enable no-control-regex */

/** Anser styles only what follows a code, so each text starts with one that changes nothing. */
const SAME_STYLE = '\x1b[10m';

/** The sixteen named colours are the stylesheet's, which are legible on the log's background. */
const NAMED = new Map(
  Array.from({ length: 16 }, (_, index) => [Anser.ansiToJson(`\x1b[38;5;${index}m`)[1]?.fg, `var(--ansi-${index})`]),
);

/** Turns terminal output into styled text. A style lasts from one call to the next, as it does across lines. */
export class AnsiParser {
  #anser = new Anser();

  parse(output: string): Span[] {
    return this.#anser
      .ansiToJson(SAME_STYLE + output.replace(IGNORED, ''), { remove_empty: true })
      .map(({ content, fg, bg, decorations }) => ({
        text: content,
        color: fg ? (NAMED.get(fg) ?? `rgb(${fg})`) : undefined,
        background: bg ? (NAMED.get(bg) ?? `rgb(${bg})`) : undefined,
        decorations: decorations.join(' ') || undefined,
      }));
  }

  /** A parser with the same current style, for an unfinished line that will be parsed again. */
  copy(): AnsiParser {
    const copy = new AnsiParser();
    Object.assign(copy.#anser, structuredClone(this.#anser));
    return copy;
  }
}
