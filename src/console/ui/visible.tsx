import type { JSX } from 'preact';
import { codePointLabel, HIDDEN, visibleLine } from '../../text/visible.js';

/** Text with each hidden character spelt out and marked. */
export function Visible({ text }: { text: string }): JSX.Element {
  return (
    <>
      {text.split(HIDDEN).map((piece, index) =>
        index % 2 ? (
          <mark key={index} class="hidden-character">
            {codePointLabel(piece)}
          </mark>
        ) : (
          piece
        ),
      )}
    </>
  );
}

/** A path or a pattern, with each hidden character spelt out. */
export function Literal({ text, class: extra }: { text: string; class?: string }): JSX.Element {
  return (
    <code class={extra} dir="ltr">
      {visibleLine(text)}
    </code>
  );
}
