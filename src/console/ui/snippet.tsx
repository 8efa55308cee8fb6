import type { JSX } from 'preact';
import { CopyButton } from './copy.js';

/** Commands or settings, to be copied. */
export function Snippet({ text, what }: { text: string; what: string }): JSX.Element {
  return (
    <div class="snippet inset">
      <pre tabIndex={0}>{text}</pre>
      <CopyButton text={text} what={what} />
    </div>
  );
}
