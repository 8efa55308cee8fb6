import type { JSX } from 'preact';
import { Badge } from '../ui/badge.js';
import { Card } from '../ui/card.js';
import { Snippet } from '../ui/snippet.js';

const startWorker = (origin: string): string => `export OZ_DISPATCH_URL=${origin}/oz/dispatch
export OZ_CANCEL_URL=${origin}/oz/cancel
export OZ_DISPATCH_TOKEN_FILE=/opt/oz/token
oz-agent-worker --config-file /opt/oz/worker.yaml --worker-id NAME`;

export function ConnectWorker(): JSX.Element {
  return (
    <Card title="Connect a worker" aside={<Badge is="running" label="Waiting for the first run" />}>
      <ol class="instructions grid">
        <li>
          <h3>Set up the worker's machine</h3>
          <p>
            Copy this package's <code>deploy/worker</code> folder to <code>/opt/oz</code>. Put a token in{' '}
            <code>/opt/oz/token</code>, readable only by the worker: one with the <code>dispatch</code> scope, or the
            admin's.
          </p>
        </li>
        <li>
          <h3>Start Warp's worker</h3>
          <p>Add your Warp API key as usual. If the worker reaches this server at another address, use that one.</p>
          <Snippet text={startWorker(location.origin)} what="the commands" />
        </li>
        <li>
          <h3>Start an agent on that worker</h3>
          <p>Its run appears here as soon as it is dispatched.</p>
        </li>
      </ol>
    </Card>
  );
}
