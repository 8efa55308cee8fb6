import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Run } from '../../api/schemas/run.js';
import { request } from '../data/client.js';
import { Dialog } from '../ui/dialog.js';
import { titleOf } from '../ui/run-status.js';

const labelOf = (force: boolean): string => (force ? 'Kill now' : 'Cancel run');

function consequenceOf({ state }: Run, force: boolean): string {
  if (state !== 'running') return 'Its agent will not start.';
  return force
    ? 'The agent is killed at once, and loses any snapshot that it has not finished saving.'
    : 'The agent is asked to stop, and gets time to save its work before it is killed.';
}

/** Once a run is stopping, the same button offers to kill it. */
export function Cancel({ run }: { run: Run }): JSX.Element {
  const stopping = run.stop_reason !== null;
  // This is set when the dialog opens, so that a cancel by someone else cannot turn this one into a kill.
  const [force, setForce] = useState(false);
  const body = { run_id: run.run_id, execution_id: run.execution_id, force };
  return (
    <Dialog
      opener={{ label: labelOf(stopping), danger: true, onClick: () => setForce(stopping) }}
      title={force ? 'Kill this agent?' : 'Cancel this run?'}
      describedBy="cancel-consequence"
      confirm={{ label: labelOf(force), danger: true }}
      onConfirm={(close) => request('/oz/cancel', { method: 'POST', body }).then(close)}
    >
      <strong>{titleOf(run)}</strong>
      <p id="cancel-consequence">{consequenceOf(run, force)} This cannot be undone.</p>
    </Dialog>
  );
}
