import type { JSX } from 'preact';
import { codePointLabel, HIDDEN } from '../../text/visible.js';

/** A command with each hidden character spelt out. */
export function Command({ text }: { text: string }): JSX.Element {
  return (
    <pre class="command">
      {text.split(HIDDEN).map((piece, index) => (index % 2 ? <mark key={index}>{codePointLabel(piece)}</mark> : piece))}
    </pre>
  );
}

export function Commands({ checks }: { checks: { id: string; command: string }[] }): JSX.Element {
  return (
    <dl class="commands grid">
      {checks.map(({ id, command }) => (
        <div key={id}>
          <dt>
            <code>{id}</code>
          </dt>
          <dd>
            <Command text={command} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
