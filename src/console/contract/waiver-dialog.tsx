import type { JSX } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { RunContract } from '../../api/schemas/contract.js';
import type { Run } from '../../api/schemas/run.js';
import { WAIVER_REMOVES_WORKSPACE } from '../../text/contracts.js';
import { ChangesCard } from '../changes/changes-card.js';
import { type ApiError, postWithoutTimeout, runPath } from '../data/client.js';
import { Modal } from '../ui/dialog.js';
import { Checkbox } from '../ui/fields.js';
import { Notice } from '../ui/states.js';
import { CheckAgain } from './check-again.js';
import { ContractContext } from './context.js';
import { Reasons } from './findings.js';

interface Props {
  run: Run;
  /** How the run stands now. It can change while the dialog is open. */
  standing: RunContract;
  reason: string;
  onReason: (reason: string) => void;
  onClose: () => void;
}

/** Waives the verification that blocked the run when the dialog opened, or a newer one that the user then ticks. */
export function WaiverDialog({ run, standing, reason, onReason, onClose }: Props): JSX.Element {
  const { state, changes } = useContext(ContractContext);
  const { verdict, reasons, verification_id: latest, workspace_kept_until: keptUntil } = standing;
  const [opened] = useState(latest);
  const [chosen, setChosen] = useState(latest);
  const [refused, setRefused] = useState(false);
  useEffect(() => void (changes?.data?.final || changes?.reload()), []);

  const waive = async (close: () => void): Promise<void> => {
    try {
      const body = { reason, verification_id: chosen ?? undefined };
      await postWithoutTimeout(runPath(run.run_id, '/waiver', run.execution_id), body);
      onReason('');
      close();
    } catch (error) {
      if ((error as ApiError).status === 409) {
        setRefused(true);
        state?.reload();
        changes?.reload();
      }
      throw error;
    }
  };

  const blocked = verdict === 'blocked';
  // A running agent's files may have changed since the verification, and then only a new one can be waived.
  const needsCheck = run.state === 'running' && (verdict === 'pending' || (blocked && refused));
  return (
    <Modal
      wide
      title="Let this run through?"
      confirm={{ label: 'Waive run', busyLabel: 'Waiving…' }}
      onConfirm={waive}
      onClose={onClose}
      nextAction={blocked ? undefined : <></>}
    >
      {blocked ? (
        <Notice tone="warning" title={`Verification #${latest} blocks it`}>
          <Reasons reasons={reasons} />
        </Notice>
      ) : (
        <Notice tone="active" title={`The verdict is now ${verdict}, so there is nothing to waive`} />
      )}
      <ChangesCard run={run} canWrite />
      <label class="field">
        Reason
        <textarea
          required
          rows={2}
          maxLength={4000}
          value={reason}
          onInput={({ currentTarget }) => onReason(currentTarget.value)}
        />
      </label>
      <div>
        <p class="muted small">
          The waiver stays in the history with your reason, your token's name and the time. It holds for the work that
          was blocked, and not for later changes.
        </p>
        {run.outcome && keptUntil && <p class="caution">{WAIVER_REMOVES_WORKSPACE}</p>}
      </div>
      {blocked && latest !== opened && (
        <Notice tone="warning" title={`Verification #${latest} has replaced #${opened} since you opened this`}>
          <Checkbox
            label={`I have read its reasons above, and waive #${latest}`}
            checked={chosen === latest}
            onChange={() => setChosen(chosen === latest ? opened : latest)}
          />
        </Notice>
      )}
      {needsCheck && (
        <div class="actions">
          <CheckAgain run={run} />
        </div>
      )}
    </Modal>
  );
}
