import type { JSX } from 'preact';
import { humanize } from '../format.js';
import { Icon, type IconName } from './icon.js';

/** Each badge has an icon and a word, so that colour is never the only signal. */
const STYLES = {
  queued: ['neutral', 'clock'],
  starting: ['active', 'spinner'],
  running: ['active', 'spinner'],
  stopping: ['warning', 'spinner'],
  completed: ['success', 'completed'],
  cancelled: ['neutral', 'cancelled'],
  timed_out: ['warning', 'clock'],
  pending: ['neutral', 'clock'],
  passed: ['success', 'tick'],
  blocked: ['danger', 'warning'],
  waived: ['warning', 'info'],
  failed: ['danger', 'failed'],
  not_run: ['neutral', 'ring'],
  met: ['success', 'tick'],
  unmet: ['danger', 'failed'],
  unproven: ['neutral', 'ring'],
  success: ['success', 'tick'],
  failure: ['danger', 'failed'],
  enforced: ['success', 'tick'],
  not_enforced: ['danger', 'warning'],
  broken: ['danger', 'failed'],
  advice: ['neutral', 'info'],
  diagnostic: ['neutral', 'search'],
  building: ['active', 'spinner'],
  ready: ['success', 'completed'],
  valid: ['success', 'completed'],
  invalid: ['warning', 'warning'],
} satisfies Record<string, [tone: string, icon: IconName]>;

export type BadgeKind = keyof typeof STYLES;

export const toneOf = (kind: BadgeKind): string => STYLES[kind][0];

/** A run's or a prebuild's state, a verdict, or the result of a check, criterion, rule or handoff. */
export function Badge({ is, label = humanize(is) }: { is: BadgeKind; label?: string }): JSX.Element {
  const [tone, icon] = STYLES[is];
  return (
    <span class={`status tone-${tone}`}>
      <Icon name={icon} />
      {label}
    </span>
  );
}
