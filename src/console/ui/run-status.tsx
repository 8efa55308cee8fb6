import type { JSX } from 'preact';
import type { Run } from '../../api/schemas/run.js';
import { Badge, type BadgeKind } from './badge.js';

function statusOf({ state, outcome, stop_reason }: Run): BadgeKind {
  if (state === 'reporting' || state === 'finished') return outcome ?? 'failed';
  return stop_reason ? 'stopping' : state;
}

export const titleOf = ({ title }: { title: string }): string => title.trim() || 'Untitled run';

export function RunStatus({ run }: { run: Run }): JSX.Element {
  return <Badge is={statusOf(run)} />;
}
