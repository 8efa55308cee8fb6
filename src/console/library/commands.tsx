import type { JSX } from 'preact';
import type { VerifierCommand } from '../../text/terms.js';
import { Literal, Visible } from '../ui/visible.js';

/** A command with each hidden character spelt out. */
export function Command({ text }: { text: string }): JSX.Element {
  return (
    <pre class="command">
      <Visible text={text} />
    </pre>
  );
}

export function Commands({ commands }: { commands: VerifierCommand[] }): JSX.Element {
  return (
    <dl class="commands grid">
      {commands.map(({ id, command, cwd }) => (
        <div key={id}>
          <dt>
            <code>{id}</code>
          </dt>
          <dd>
            <Command text={command} />
            {cwd !== undefined && (
              <p class="muted small">
                In <Literal text={cwd} />
              </p>
            )}
          </dd>
        </div>
      ))}
    </dl>
  );
}
