import type { JSX } from 'preact';
import { words } from '../format.js';
import { Icon, type IconName } from '../ui/icon.js';

const LOOKS = {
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
} satisfies Record<string, [tone: string, icon: IconName]>;

/** A verdict, or the result of a check, criterion, rule or handoff. */
export function Badge({ is, label = words(is) }: { is: keyof typeof LOOKS; label?: string }): JSX.Element {
  const [tone, icon] = LOOKS[is];
  return (
    <span class={`status tone-${tone}`}>
      <Icon name={icon} />
      {label}
    </span>
  );
}
