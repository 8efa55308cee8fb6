import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { VerificationView } from '../../api/schemas/contract.js';
import type { Run } from '../../api/schemas/run.js';
import { useAction } from '../data/action.js';
import { post, postWithoutTimeout, runPath } from '../data/client.js';
import { Dialog } from '../ui/dialog.js';
import { ErrorText } from '../ui/states.js';

export function CheckAgain({ run }: { run: Run }): JSX.Element {
  const { busy, error, run: act } = useAction();
  const [result, setResult] = useState<VerificationView['result']>();
  const check = (): void =>
    act(async () => {
      setResult(undefined);
      const path = runPath(run.run_id, '/verifications', run.execution_id);
      setResult((await postWithoutTimeout<VerificationView>(path)).result);
    });
  return (
    <>
      <ErrorText error={error} />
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
  const [reason, setReason] = useState('');
  return (
    <Dialog
      opener={{ label: 'Waive' }}
      title="Let this run through?"
      confirm={{ label: 'Waive run' }}
      onConfirm={(close) => post(runPath(run.run_id, '/waiver', run.execution_id), { reason }).then(close)}
    >
      <p>
        The waiver stays in the history with your reason, your token's name and the time. It holds for the work that was
        blocked, and not for later changes.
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
    </Dialog>
  );
}
