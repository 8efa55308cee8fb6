import type { JSX } from 'preact';
import { Card } from '../ui/card.js';
import { CopyButton } from '../ui/copy.js';
import { Icon } from '../ui/icon.js';

const workerConfiguration = (origin: string): string => `backend:
  command:
    dispatch_command: python3 dispatch.py
    cancel_command: python3 cancel.py
    environment:
      - name: OZ_DISPATCH_URL
        value: ${origin}/oz/dispatch
      - name: OZ_CANCEL_URL
        value: ${origin}/oz/cancel
      - name: OZ_DISPATCH_AUTH_HEADER`;

function Snippet({ text, what }: { text: string; what: string }): JSX.Element {
  return (
    <div class="snippet">
      <pre tabIndex={0}>{text}</pre>
      <CopyButton text={text} what={what} />
    </div>
  );
}

export function ConnectWorker(): JSX.Element {
  const waiting = (
    <span class="status tone-active">
      <Icon name="spinner" /> Waiting for the first run
    </span>
  );
  return (
    <Card title="Connect a worker" aside={waiting}>
      <ol class="steps">
        <li>
          <h3>Point the worker here</h3>
          <p>
            Add this to the configuration of <code>oz-agent-worker</code>, with the paths of Warp's two scripts and an
            address of this server that the worker can reach.
          </p>
          <Snippet text={workerConfiguration(location.origin)} what="the configuration" />
        </li>
        <li>
          <h3>Give it a token</h3>
          <p>
            Start the worker with this in its environment. Use a token with the <code>dispatch</code> scope, or the
            admin's.
          </p>
          <Snippet text={'export OZ_DISPATCH_AUTH_HEADER="Bearer $OZ_RUNTIME_TOKEN"'} what="the command" />
        </li>
        <li>
          <h3>Start an agent on that worker</h3>
          <p>Its run appears here as soon as it is dispatched.</p>
        </li>
      </ol>
    </Card>
  );
}
