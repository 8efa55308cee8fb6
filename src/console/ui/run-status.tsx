import type { JSX } from 'preact';
import type { Run } from '../../api/schemas/run.js';
import { words } from '../format.js';
import { Icon, type IconName } from './icon.js';

type Standing = Exclude<Run['state'], 'reporting' | 'finished'> | NonNullable<Run['outcome']> | 'stopping';

/** Each has a shape or a word of its own, so that colour is never the only sign. */
export const LOOKS: Record<Standing, { tone: string; icon: IconName }> = {
  queued: { tone: 'neutral', icon: 'clock' },
  starting: { tone: 'active', icon: 'spinner' },
  running: { tone: 'active', icon: 'spinner' },
  stopping: { tone: 'warning', icon: 'spinner' },
  completed: { tone: 'success', icon: 'completed' },
  failed: { tone: 'danger', icon: 'failed' },
  cancelled: { tone: 'neutral', icon: 'cancelled' },
  timed_out: { tone: 'warning', icon: 'clock' },
};

export function standingOf({ state, outcome, stop_reason }: Run): Standing {
  if (state === 'reporting' || state === 'finished') return outcome ?? 'failed';
  return stop_reason ? 'stopping' : state;
}

export const titleOf = (run: Run): string => run.title.trim() || 'Untitled run';

export function RunStatus({ run }: { run: Run }): JSX.Element {
  const standing = standingOf(run);
  const { tone, icon } = LOOKS[standing];
  return (
    <span class={`status tone-${tone}`}>
      <Icon name={icon} />
      {words(standing)}
    </span>
  );
}
