import type { JSX } from 'preact';
import type { Event, Run } from '../../api/schemas/run.js';
import { EXACT_TIME, formatDuration, formatTime } from '../format.js';
import { formatSize } from '../../text/size.js';
import { ResourceCard } from '../ui/card.js';
import { Icon, type IconName } from '../ui/icon.js';
import { Elapsed, useNow } from '../ui/time.js';
import { describeEvent } from './describe-event.js';
import { type Phase, phasesOf } from './phases.js';
import type { SectionProps } from './section-props.js';

const STYLES: Record<Phase['state'], [tone: string, icon: IconName]> = {
  ahead: ['neutral', 'ring'],
  skipped: ['neutral', 'cancelled'],
  stopped: ['neutral', 'cancelled'],
  active: ['active', 'spinner'],
  done: ['success', 'completed'],
  failed: ['danger', 'failed'],
};

function Pulls({ images }: Pick<Run, 'images'>): JSX.Element {
  const rows = images.map(
    ({ image, pull }) =>
      pull && (
        <div class="pull meter small" key={image}>
          <code>{image}</code>
          <span class="muted number">
            {pull.total_bytes > 0
              ? `${formatSize(pull.done_bytes)} of ${formatSize(pull.total_bytes)}`
              : 'Asking the registry'}
          </span>
          <progress aria-label={`Pull of ${image}`} max={pull.total_bytes || 1} value={pull.done_bytes} />
        </div>
      ),
  );
  return <>{rows}</>;
}

function Phases({ run, events }: { run: Run; events: Event[] }): JSX.Element {
  const phases = phasesOf(run, events, useNow());
  const start = Date.parse(run.queued_at);
  const whole = Math.max(...phases.map(({ to = 0 }) => to - start), 1);
  const share = (ms: number): string => `${(ms / whole) * 100}%`;
  return (
    <ol class="phases">
      {phases.map(({ name, state, from, to = 0, remark }) => (
        <li key={name} class={`phase-${state} tone-${STYLES[state][0]}`}>
          <span class="phase-name inline">
            <Icon name={STYLES[state][1]} />
            {name}
            <span class="visually-hidden">, {state}</span>
          </span>
          <span class="phase-remark muted small">{remark}</span>
          <span class="track">
            {from && <span style={{ left: `min(${share(from - start)}, 100% - 3px)`, width: share(to - from) }} />}
          </span>
          <span class="number">{from ? formatDuration(to - from) : '–'}</span>
          {name === 'Pull' && <Pulls images={run.images} />}
        </li>
      ))}
    </ol>
  );
}

function Events({ run, events }: { run: Run; events: Event[] }): JSX.Element {
  return (
    <details>
      <summary>Events ({events.length})</summary>
      <ol class="events small">
        {events.map((event) => {
          const [heading, detail] = describeEvent(event);
          return (
            <li key={event.id}>
              <time class="muted number" dateTime={event.at} title={formatTime(event.at, EXACT_TIME)}>
                +{formatDuration(Date.parse(event.at) - Date.parse(run.queued_at))}
              </time>
              <span>{heading}</span>
              <span class="muted">{detail}</span>
            </li>
          );
        })}
      </ol>
    </details>
  );
}

export function Timeline({ run, events: resource }: SectionProps): JSX.Element {
  const total = (
    <span class="muted small">
      <Elapsed from={run.queued_at} to={run.finished_at} /> in all
    </span>
  );
  return (
    <ResourceCard title="Timeline" aside={total} resource={resource} what="the timeline">
      {({ events }) => (
        <>
          <Phases run={run} events={events} />
          <Events run={run} events={events} />
        </>
      )}
    </ResourceCard>
  );
}
