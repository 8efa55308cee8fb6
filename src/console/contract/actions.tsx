import type { JSX } from 'preact';
import { useId, useRef, useState } from 'preact/hooks';
import type { VerificationView } from '../../api/schemas/contract.js';
import type { Run } from '../../api/schemas/run.js';
import { useAction } from '../data/action.js';
import { request, runPath } from '../data/client.js';

export function CheckAgain({ run }: { run: Run }): JSX.Element {
  const { busy, error, run: act } = useAction();
  const [result, setResult] = useState<VerificationView['result']>();
  const check = (): void =>
    act(async () => {
      setResult(undefined);
      // The reply comes when the checks have run, and they have time limits of their own.
      const { signal } = new AbortController();
      const reply = await request(runPath(run.run_id, '/verifications', run.execution_id), { method: 'POST', signal });
      setResult(((await reply.json()) as VerificationView).result);
    });
  return (
    <>
      <span class="error" role="alert">
        {error}
      </span>
      <span class="muted" role="status">
        {result && `Checked again: ${result}`}
      </span>
      <button class="button" aria-disabled={busy} onClick={check}>
        {busy ? 'Checking…' : 'Check again'}
      </button>
    </>
  );
}

export function Waive({ run }: { run: Run }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [reason, setReason] = useState('');
  const { busy, error, run: act } = useAction();
  const id = useId();
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    act(async () => {
      await request(runPath(run.run_id, '/waiver', run.execution_id), { method: 'POST', body: { reason } });
      dialog.current?.close();
    });
  };

  return (
    <>
      <button class="button" onClick={() => dialog.current?.showModal()}>
        Waive
      </button>
      <dialog ref={dialog} aria-labelledby={id}>
        <form class="stack" method="post" onSubmit={onSubmit}>
          <h2 id={id}>Let this run through?</h2>
          <p>
            The waiver stays in the history with your reason, your token's name and the time. It holds for the work that
            was blocked, and not for later changes.
          </p>
          <label class="field">
            Reason
            <textarea
              required
              rows={3}
              maxLength={4000}
              value={reason}
              onInput={({ currentTarget }) => setReason(currentTarget.value)}
            />
          </label>
          <p class="error" role="alert">
            {error}
          </p>
          <div class="actions">
            <button class="button" type="button" onClick={() => dialog.current?.close()}>
              Go back
            </button>
            <button class="button primary" aria-disabled={busy}>
              Waive run
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
