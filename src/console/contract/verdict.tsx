import type { JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { verdictRemark } from '../../text/contracts.js';
import { formatTime, SHORT_TIME } from '../format.js';
import type { SectionProps } from '../run/section-props.js';
import { Icon } from '../ui/icon.js';
import { Ago } from '../ui/time.js';
import { CheckAgain } from './check-again.js';
import { ContractContext } from './context.js';
import { Reasons } from './findings.js';
import { WaiverDialog } from './waiver-dialog.js';

const HEADLINES = {
  pending: ['neutral', 'clock', 'Pending: the work as it stands has not been verified'],
  passed: ['success', 'completed', 'Passed: the work meets its contract'],
  blocked: ['danger', 'warning', 'Blocked: the work does not meet its contract'],
  waived: ['warning', 'info', 'Waived: the work was accepted as it is'],
} as const;

/** The verdict, why it is so, and what an admin can do about it. */
export function Verdict({ run, canWrite }: SectionProps): JSX.Element | null {
  const { state, history } = useContext(ContractContext);
  // The dialog and its reason are kept here, since its button goes as soon as the run is no longer blocked.
  const [waiving, setWaiving] = useState(false);
  const [reason, setReason] = useState('');
  if (!state?.data) return null;
  const { verdict, reasons, workspace_kept_until: keptUntil } = state.data;
  const [tone, icon, headline] = HEADLINES[verdict];
  const waiver = verdict === 'waived' && history?.data?.verifications.findLast(({ kind }) => kind === 'waiver');
  const blocked = verdict === 'blocked';
  const remark = verdictRemark(verdict, history?.data?.verifications ?? []);
  return (
    <>
      <section class={`notice verdict tone-${tone}`} aria-label="Verdict">
        <Icon name={icon} />
        <div>
          <strong role="status">{headline}</strong>
          {remark && <p>{remark}</p>}
          {waiver && (
            <p>
              By {waiver.by}, <Ago at={waiver.at} />: <q>{waiver.reason}</q>
            </p>
          )}
          {blocked && <Reasons reasons={reasons} />}
          {blocked && run.outcome && (
            <p class="muted small">
              {keptUntil
                ? `Its workspace is kept until ${formatTime(keptUntil, SHORT_TIME)}.`
                : 'It has no workspace, so it cannot be checked again.'}
            </p>
          )}
        </div>
        {canWrite && (
          <div class="actions">
            {(run.state === 'running' || keptUntil) && <CheckAgain run={run} />}
            {blocked && (
              <button class="button" onClick={() => setWaiving(true)}>
                Waive
              </button>
            )}
          </div>
        )}
      </section>
      {waiving && (
        <WaiverDialog
          run={run}
          standing={state.data}
          reason={reason}
          onReason={setReason}
          onClose={() => setWaiving(false)}
        />
      )}
    </>
  );
}
