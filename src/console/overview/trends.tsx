import type { JSX } from 'preact';
import type { Statistics } from '../../api/routes/statistics.js';
import { useResource } from '../data/resource.js';
import { humanize } from '../format.js';
import { Link, withQueryChanges } from '../router.js';
import { toneOf } from '../ui/badge.js';
import { Chart, type Measure } from '../ui/chart.js';
import { Loaded } from '../ui/states.js';

const RANGES: Statistics['range'][] = ['1h', '24h', '7d', '30d'];

const OUTCOMES = (['completed', 'failed', 'timed_out', 'cancelled'] as const).map((outcome): Measure => ({
  label: humanize(outcome),
  tone: toneOf(outcome),
  of: ({ outcomes }) => outcomes[outcome],
}));

const LATENCIES: Measure[] = [
  { label: 'Median', tone: 'active', of: (summary) => summary.start_p50_ms },
  { label: '95th percentile', tone: 'warning', of: (summary) => summary.start_p95_ms },
];

export function Trends({ asked }: { asked: string | null }): JSX.Element {
  const range = RANGES.find((each) => each === asked) ?? '24h';
  const statistics = useResource<Statistics>(`/v1/statistics?range=${range}`, {
    changedBy: ({ type }) => type === 'launched' || type === 'ended',
  });
  return (
    <>
      <div class="heading inline">
        <h2>Activity</h2>
        <nav class="segments" aria-label="Range of the charts">
          {RANGES.map((each) => (
            <Link key={each} href={withQueryChanges({ range: each })} current={each === range}>
              {each}
            </Link>
          ))}
        </nav>
      </div>
      <Loaded resource={statistics} what="the charts">
        {(data) => (
          <div class="columns charts">
            <Chart title="Outcomes" about="Executions that ended" kind="bars" data={data} measures={OUTCOMES} />
            <Chart
              title="Start latency"
              about="Dispatch to start, queue included"
              kind="lines"
              data={data}
              measures={LATENCIES}
            />
          </div>
        )}
      </Loaded>
    </>
  );
}
