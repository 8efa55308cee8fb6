import type { Run } from '../../api/schemas/run.js';
import { type Style, styled } from './screen.js';
import { oneLine } from './text.js';

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

const STOPS: Record<NonNullable<Run['stop_reason']>, string> = {
  cancel: 'it was cancelled',
  cancelled_at_warp: 'it was cancelled at Warp',
  superseded: 'a follow-up took its place',
  timeout: 'it ran out of time',
  budget: "its cost passed the contract's budget",
  idle: 'it was idle, and its time was up or another run needed its slot',
};

/** The two largest units, such as `3m12s`. */
export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)}ms`;
  let seconds = Math.floor(ms / 1000);
  const parts = UNITS.map(([unit, size]) => {
    const count = Math.floor(seconds / size);
    seconds -= count * size;
    return count > 0 ? `${count}${unit}` : '';
  });
  const first = parts.findIndex(Boolean);
  return parts.slice(first, first + 2).join('');
}

export function ago(time: string): string {
  return `${duration(Math.max(Date.now() - Date.parse(time), 1000))} ago`;
}

/** How long the agent ran, or has run. */
export function runTime({ running_at, reporting_at }: Run): string | undefined {
  return running_at
    ? duration((reporting_at ? Date.parse(reporting_at) : Date.now()) - Date.parse(running_at))
    : undefined;
}

/** Under a contract, only the verdict says whether the work is done. */
export function succeeded({ outcome, verdict }: Run): boolean {
  return verdict ? verdict === 'passed' || verdict === 'waived' : outcome === 'completed';
}

export function verdictWord(verdict: Run['verdict']): string {
  const styles = { pending: 'cyan', passed: 'green', blocked: 'red', waived: 'yellow' } as const;
  return verdict ? styled(styles[verdict], verdict) : '-';
}

/** A word or two: how it ended, or else where it is. */
export function statusOf(run: Run): string {
  const { state, outcome, queue_position, stop_reason } = run;
  if (outcome) return outcome.replace('_', ' ') + (state === 'reporting' ? ', reporting' : '');
  if (stop_reason) return 'stopping';
  return queue_position ? `${state} #${queue_position}` : state;
}

export function styleOf(run: Run): Style {
  if (!run.outcome) return 'cyan';
  return run.outcome === 'completed' ? 'green' : run.outcome === 'cancelled' ? 'yellow' : 'red';
}

/** Why it ended or is ending, if there is more to say than its status. */
export function causeOfEnd({ failure, stop_reason }: Run): string | undefined {
  if (failure) return oneLine(failure.message);
  return stop_reason ? `The runtime stopped it because ${STOPS[stop_reason]}.` : undefined;
}

/** One line, for the commands that wait for a run or change it. */
export function summary(run: Run): string {
  const verdict = run.verdict ? `, verdict ${run.verdict}` : '';
  const cause = run.failure ? `: ${oneLine(run.failure.message)}` : '';
  return `${oneLine(run.run_id)} ${statusOf(run)}${verdict}${cause}`;
}
