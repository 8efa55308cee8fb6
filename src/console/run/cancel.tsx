import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Run } from '../../api/schemas/run.js';
import { useAction } from '../data/action.js';
import { request } from '../data/client.js';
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
  const dialog = useRef<HTMLDialogElement>(null);
  const { busy, error, run: act } = useAction();
  const stopping = run.stop_reason !== null;
  // Fixed when the dialog opens, so that a cancel by someone else cannot turn this one into a kill.
  const [force, setForce] = useState(false);
  const open = (): void => {
    setForce(stopping);
    dialog.current?.showModal();
  };
  const confirm = (): void =>
    act(async () => {
      await request('/oz/cancel', {
        method: 'POST',
        body: { run_id: run.run_id, execution_id: run.execution_id, force },
      });
      dialog.current?.close();
    });

  return (
    <>
      <button class="button danger" onClick={open}>
        {labelOf(stopping)}
      </button>
      <dialog ref={dialog} aria-labelledby="cancel-title" aria-describedby="cancel-consequence">
        <div class="stack">
          <h2 id="cancel-title">{force ? 'Kill this agent?' : 'Cancel this run?'}</h2>
          <strong>{titleOf(run)}</strong>
          <p id="cancel-consequence">{consequenceOf(run, force)} This cannot be undone.</p>
          <p class="error" role="alert">
            {error}
          </p>
          <div class="actions">
            <button class="button" onClick={() => dialog.current?.close()}>
              Go back
            </button>
            <button class="button primary danger" aria-disabled={busy} onClick={confirm}>
              {labelOf(force)}
            </button>
          </div>
        </div>
      </dialog>
    </>
  );
}
