import type { JSX } from 'preact';
import type { Run } from '../../api/schemas/run.js';
import { plural } from '../format.js';
import { Link, runUrl } from '../router.js';
import { Notice } from '../ui/states.js';
import type { SectionProps } from './section-props.js';

export const STOP_REASONS: Record<NonNullable<Run['stop_reason']>, string> = {
  cancel: 'It was cancelled',
  cancelled_at_warp: 'It was cancelled in Warp',
  superseded: 'A follow-up replaced it',
  timeout: 'It went past its time limit',
  budget: "Its cost passed the contract's budget",
  disk_full: 'It was filling the disk',
  idle: 'It was idle, and its time was up or another run needed its slot',
};

const REPORT_PROBLEMS: Partial<Record<Run['report']['state'], string>> = {
  pending: 'Warp has not been told yet that this run ended',
  rejected: 'Warp refused the report that this run ended',
  abandoned: 'Warp could not be told that this run ended',
};

/** The failures and warnings that go above the rest of a run's page. */
export function RunNotices({ run }: SectionProps): JSX.Element {
  const { failure, report, stop_reason } = run;
  const problem = report.error && REPORT_PROBLEMS[report.state];
  return (
    <>
      {failure && (
        <Notice tone="danger" title={failure.message}>
          <p>{failure.hint}</p>
          <code class="muted">{failure.reason}</code>
        </Notice>
      )}
      {problem && (
        <Notice tone="warning" title={problem}>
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
          <Link href={runUrl(run.run_id)}>See the latest</Link>
        </Notice>
      )}
    </>
  );
}
