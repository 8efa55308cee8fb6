import type { Run } from '../../api/schemas/run.js';
import { duration } from '../../text/duration.js';
import { oneLine } from './control-characters.js';
import { type Style, styled } from './layout.js';

const STOP_REASONS: Record<NonNullable<Run['stop_reason']>, string> = {
  cancel: 'it was cancelled',
  cancelled_at_warp: 'it was cancelled at Warp',
  superseded: 'a follow-up took its place',
  timeout: 'it ran out of time',
  budget: "its cost passed the contract's budget",
  disk_full: 'it was filling the disk',
  idle: 'it was idle, and its time was up or another run needed its slot',
};

export function ago(time: string): string {
  return `${duration(Math.max(Date.now() - Date.parse(time), 1000))} ago`;
}

/** How long the agent ran, or has run. */
export function runTime({ running_at, reporting_at }: Run): string | undefined {
  if (!running_at) return undefined;
  return duration((reporting_at ? Date.parse(reporting_at) : Date.now()) - Date.parse(running_at));
}

/** Under a contract, only the verdict says whether the work is done. */
export function succeeded({ outcome, verdict }: Run): boolean {
  return verdict ? verdict === 'passed' || verdict === 'waived' : outcome === 'completed';
}

export function styledVerdict(verdict: Run['verdict']): string {
  const styles = { pending: 'cyan', passed: 'green', blocked: 'red', waived: 'yellow' } as const;
  return verdict ? styled(styles[verdict], verdict) : '-';
}

/** The run's outcome if it has one, and otherwise its state. */
export function statusOf(run: Run): string {
  const { state, outcome, queue_position, stop_reason } = run;
  if (outcome) return outcome.replace('_', ' ') + (state === 'reporting' ? ', reporting' : '');
  if (stop_reason) return 'stopping';
  return queue_position ? `${state} #${queue_position}` : state;
}

export function styleOf({ outcome }: Run): Style {
  const styles = { completed: 'green', cancelled: 'yellow', failed: 'red', timed_out: 'red' } as const;
  return outcome ? styles[outcome] : 'cyan';
}

/** Why the run ended or is ending, if there is more to say than its status. */
export function endReason({ failure, stop_reason }: Run): string | undefined {
  if (failure) return oneLine(failure.message);
  return stop_reason ? `The runtime stopped it because ${STOP_REASONS[stop_reason]}.` : undefined;
}

/** A one-line summary, for the commands that wait for a run or change it. */
export function summary(run: Run): string {
  const verdict = run.verdict ? `, verdict ${run.verdict}` : '';
  const cause = run.failure ? `: ${oneLine(run.failure.message)}` : '';
  return `${oneLine(run.run_id)} ${statusOf(run)}${verdict}${cause}`;
}
