import type { Event } from '../../api/schemas/run.js';
import { formatTime, humanize, SHORT_TIME } from '../format.js';

type Detail = Record<string, string>;

const REFUSED: Detail = { finish_task: 'Its finish-task', stop: 'Its stop', turn_end: 'The end of its turn' };
const SOURCES: Detail = { finish_task: 'the agent', warp: "the run's state at Warp", runtime: 'the runtime' };
const SENT: Detail = { sent: 'Warp took it', rejected: 'Warp refused it', retry: 'It did not get through' };

/** For each type of event, a heading, and a sentence where one reads better than the event's fields. */
const DESCRIPTIONS: Partial<
  Record<Event['type'], [heading: string, sentence?: (detail: Detail) => string | undefined]>
> = {
  prebuild_used: [
    'Prebuild used',
    ({ prebuild, built_at = '' }) => `${prebuild}, built ${formatTime(built_at, SHORT_TIME)}`,
  ],
  prebuild_skipped: ['Prebuild not used', ({ prebuild, cause }) => `${prebuild}: ${cause}`],
  hooks_seen: ['Hooks fired', ({ kind }) => `The ${kind} hooks reach the gate`],
  verified: [
    'Verified',
    ({ verification, result, by }) => `#${verification} ${result}${by ? `, asked for by ${by}` : ''}`,
  ],
  verdict: ['Verdict', ({ verdict }) => `Now ${verdict}`],
  refused: ['Agent refused', ({ at = '', refusals }) => `${REFUSED[at] ?? at} was refused (refusal ${refusals})`],
  paused: ['Agent paused', () => 'It waits for work that it started in the background'],
  follow_up: ['Follow-up sent', ({ result = '' }) => SENT[result]],
  handed_off: ['Handoff', ({ status = '', source = '' }) => `${humanize(status)}, from ${SOURCES[source] ?? source}`],
  failure_reported: ['Failure reported', ({ result = '' }) => SENT[result]],
  waived: ['Waived', ({ verification, by }) => `#${verification} by ${by}`],
  waiver_lapsed: ['Waiver lapsed', () => 'The work changed after the waiver, and is blocked again'],
  document_saved: ['Document saved', ({ document, revision }) => `${document}, revision ${revision}`],
  rule_blocked: ['Call blocked', ({ rule, reason, command, tool }) => `${rule}: ${reason} (${command ?? tool})`],
  network_fenced: ['Network cut off'],
  network_lapsed: ['Network rule lapsed', ({ cause }) => cause],
  network_blocked: [
    'Connection blocked',
    ({ target, cause, last_shown }) =>
      `${target} is ${cause === 'blocked_range' ? 'in a blocked range' : 'not an allowed host'}${last_shown ? '. Later ones are not listed' : ''}`,
  ],
  checkpoint_failed: ['Checkpoint failed', ({ message }) => message],
  restored: [
    'Checkpoint restored',
    ({ checkpoint, by, undo, left }) =>
      `${checkpoint} by ${by}${Number(left) > 0 ? `, in part (${left} still different)` : ''}; checkpoint ${undo} undoes it`,
  ],
};

/** A type of event that is not listed above is shown as its name and its fields. */
export function describeEvent({ type, detail }: Event): [heading: string, detail: string] {
  const [heading = humanize(type), sentence] = DESCRIPTIONS[type] ?? [];
  const fields = Object.entries(detail)
    .filter(([, value]) => value !== null)
    .map(([name, value]): [string, string] => [name, typeof value === 'string' ? value : JSON.stringify(value)]);
  return [heading, sentence?.(Object.fromEntries(fields)) ?? fields.map((field) => field.join(': ')).join(' · ')];
}
