import type { Event, Run } from '../../api/schemas/run.js';
import { formatCount, humanize, plural } from '../format.js';

export interface Phase {
  name: 'Queue' | 'Pull' | 'Start' | 'Agent' | 'Report';
  state: 'ahead' | 'skipped' | 'active' | 'done' | 'failed' | 'stopped';
  /** Unix milliseconds. Both are missing from a phase that has not happened. */
  from?: number;
  to?: number;
  remark?: string;
}

type PhaseStart = Pick<Phase, 'name' | 'remark'> & { at: string | null | undefined };

function sandboxRemark({ prebuild }: Run, events: Event[]): string | undefined {
  const assigned = events.findLast(({ type }) => type === 'sandbox_assigned');
  if (!assigned) return undefined;
  if (prebuild) return `From the prebuild ${prebuild}`;
  if (events.some(({ type }) => type === 'prebuild_skipped')) return 'Without its prebuild';
  return (assigned.detail as { standby?: boolean }).standby ? 'From a standby' : 'New sandbox';
}

/** When each phase began, if it has. */
function phaseStarts(run: Run, events: Event[]): PhaseStart[] {
  const pulls = events.filter(({ type }) => type === 'image_pulled');
  const pulling = run.images.some(({ pull }) => pull) || run.failure?.reason === 'image_pull';
  const sandbox = sandboxRemark(run, events);
  const place = run.queue_position ? `Number ${formatCount(run.queue_position)}` : undefined;
  const pulled = pulls.length > 0 ? `${plural(pulls.length, 'image')} pulled` : undefined;
  return [
    { name: 'Queue', at: run.queued_at, remark: place },
    { name: 'Pull', at: pulling || pulled ? run.starting_at : null, remark: pulled ?? (sandbox && 'Nothing to pull') },
    { name: 'Start', at: pulls.at(-1)?.at ?? (pulling ? run.running_at : run.starting_at), remark: sandbox },
    { name: 'Agent', at: run.running_at, remark: run.exit_code === null ? undefined : `Exit code ${run.exit_code}` },
    { name: 'Report', at: run.reporting_at, remark: run.outcome ? humanize(run.report.state) : undefined },
  ];
}

/** How a phase ended. A run's failure or cancel belongs to the last phase before its report. */
function endState(run: Run, next: PhaseStart | undefined): Phase['state'] {
  if (!next) return ['rejected', 'abandoned'].includes(run.report.state) ? 'failed' : 'done';
  if (next.name !== 'Report') return 'done';
  if (run.failure) return 'failed';
  return run.outcome === 'cancelled' ? 'stopped' : 'done';
}

/** Where an execution's time went. Each phase ends where the next that happened begins. */
export function phasesOf(run: Run, events: Event[], now: number): Phase[] {
  const starts = phaseStarts(run, events);
  return starts.map(({ at, ...phase }, index): Phase => {
    const next = starts.slice(index + 1).find((later) => later.at);
    if (!at) return { ...phase, state: next ? 'skipped' : 'ahead' };
    const from = Date.parse(at);
    const end = next?.at ?? run.finished_at;
    if (!end) return { ...phase, from, to: Math.max(from, now), state: 'active' };
    return { ...phase, from, to: Math.max(from, Date.parse(end)), state: endState(run, next) };
  });
}
