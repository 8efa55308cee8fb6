import type { Event, Run } from '../../api/schemas/run.js';
import { formatCount, plural, words } from '../format.js';

export interface Phase {
  name: 'Queue' | 'Pull' | 'Start' | 'Agent' | 'Report';
  state: 'ahead' | 'skipped' | 'active' | 'done' | 'failed' | 'stopped';
  /** Unix milliseconds. Both are missing from a phase that has not happened. */
  from?: number;
  to?: number;
  remark?: string;
}

type Step = Pick<Phase, 'name' | 'remark'> & { at: string | null | undefined };

/** When each phase began, if it has. */
function stepsOf(run: Run, events: Event[]): Step[] {
  const pulls = events.filter(({ type }) => type === 'image_pulled');
  const assigned = events.findLast(({ type }) => type === 'sandbox_assigned');
  const pulling = run.images.some(({ pull }) => pull) || run.failure?.reason === 'image_pull';
  const pulled = pulls.length > 0 ? `${plural(pulls.length, 'image')} pulled` : undefined;
  return [
    {
      name: 'Queue',
      at: run.queued_at,
      remark: run.queue_position ? `Number ${formatCount(run.queue_position)}` : undefined,
    },
    { name: 'Pull', at: pulling || pulled ? run.starting_at : null, remark: pulled ?? (assigned && 'Nothing to pull') },
    {
      name: 'Start',
      at: pulls.at(-1)?.at ?? (pulling ? run.running_at : run.starting_at),
      remark:
        assigned && (assigned.detail as { standby?: boolean }).standby ? 'From a standby' : assigned && 'New sandbox',
    },
    { name: 'Agent', at: run.running_at, remark: run.exit_code === null ? undefined : `Exit code ${run.exit_code}` },
    { name: 'Report', at: run.reporting_at, remark: run.outcome ? words(run.report.state) : undefined },
  ];
}

/** Where an execution's time went. Each phase ends where the next that happened begins. */
export function phasesOf(run: Run, events: Event[], now: number): Phase[] {
  const steps = stepsOf(run, events);
  return steps.map(({ at, ...step }, index): Phase => {
    const next = steps.slice(index + 1).find((later) => later.at);
    if (!at) return { ...step, state: next ? 'skipped' : 'ahead' };
    const from = Date.parse(at);
    const end = next?.at ?? run.finished_at;
    if (!end) return { ...step, from, to: Math.max(from, now), state: 'active' };

    const endedHere = next?.name === 'Report';
    const failed = next ? endedHere && run.failure : ['rejected', 'abandoned'].includes(run.report.state);
    const state = failed ? 'failed' : endedHere && run.outcome === 'cancelled' ? 'stopped' : 'done';
    return { ...step, from, to: Math.max(from, Date.parse(end)), state };
  });
}
