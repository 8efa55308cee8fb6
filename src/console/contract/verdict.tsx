import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { formatTime, SHORT_TIME } from '../format.js';
import type { SectionProps } from '../run/section-props.js';
import { Icon } from '../ui/icon.js';
import { Ago } from '../ui/time.js';
import { CheckAgain, Waive } from './actions.js';
import { ContractContext } from './context.js';
import { Reasons } from './findings.js';

const HEADLINES = {
  pending: ['neutral', 'clock', 'Pending: the work as it stands has not been verified'],
  passed: ['success', 'completed', 'Passed: the work meets its contract'],
  blocked: ['danger', 'warning', 'Blocked: the work does not meet its contract'],
  waived: ['warning', 'info', 'Waived: the work was accepted as it is'],
} as const;

/** The verdict, why it is so, and what an admin can do about it. */
export function Verdict({ run, canWrite }: SectionProps): JSX.Element | null {
  const { state, history } = useContext(ContractContext);
  if (!state?.data) return null;
  const { verdict, reasons, workspace_kept_until: keptUntil } = state.data;
  const [tone, icon, headline] = HEADLINES[verdict];
  const waiver = verdict === 'waived' && history?.data?.verifications.findLast(({ kind }) => kind === 'waiver');
  const blocked = verdict === 'blocked';
  return (
    <section class={`notice verdict tone-${tone}`} aria-label="Verdict">
      <Icon name={icon} />
      <div>
        <strong role="status">{headline}</strong>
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
          {blocked && <Waive run={run} />}
        </div>
      )}
    </section>
  );
}
