import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { VerificationView } from '../../api/schemas/contract.js';
import type { Run } from '../../api/schemas/run.js';
import { useAction } from '../data/action.js';
import { postWithoutTimeout, runPath } from '../data/client.js';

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
      <button class="button" type="button" aria-disabled={busy} onClick={check}>
        {busy ? 'Checking…' : 'Check again'}
      </button>
    </>
  );
}
