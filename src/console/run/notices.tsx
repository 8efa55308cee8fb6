import type { JSX } from 'preact';
import type { Run } from '../../api/schemas/run.js';
import { plural } from '../format.js';
import { Link, runAddress } from '../router.js';
import { Notice } from '../ui/states.js';
import type { SectionProps } from './section.js';

export const STOP_REASONS: Record<NonNullable<Run['stop_reason']>, string> = {
  cancel: 'It was cancelled',
  cancelled_at_warp: 'It was cancelled in Warp',
  superseded: 'A follow-up replaced it',
  timeout: 'It went past its time limit',
  budget: "Its cost passed the contract's budget",
  idle: 'It was idle, and its time was up or another run needed its slot',
};

const REPORT_TROUBLES: Partial<Record<Run['report']['state'], string>> = {
  pending: 'Warp has not been told yet that this run ended',
  rejected: 'Warp refused the report that this run ended',
  abandoned: 'Warp could not be told that this run ended',
};

/** What went wrong, or needs knowing, before anything else on the page. */
export function RunNotices({ run }: SectionProps): JSX.Element {
  const { failure, report, stop_reason } = run;
  const trouble = report.error && REPORT_TROUBLES[report.state];
  return (
    <>
      {failure && (
        <Notice tone="danger" title={failure.message}>
          <p>{failure.hint}</p>
          <code class="muted">{failure.reason}</code>
        </Notice>
      )}
      {trouble && (
        <Notice tone="warning" title={trouble}>
          {report.error} ({plural(report.attempts, 'attempt')}
          {report.state === 'pending' && ' so far'})
        </Notice>
      )}
      {stop_reason && !run.outcome && (
        <Notice tone="warning" title={STOP_REASONS[stop_reason]}>
          Waiting for the agent to stop.
        </Notice>
      )}
      {run.executions.at(-1)?.queued_at !== run.queued_at && (
        <Notice tone="active" title="This is an earlier execution">
          <Link href={runAddress(run.run_id)}>See the latest</Link>
        </Notice>
      )}
    </>
  );
}
