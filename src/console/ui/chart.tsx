import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Statistics } from '../../api/routes/statistics.js';
import { useStore } from '../data/store.js';
import { formatCount, formatDuration, formatTime } from '../format.js';
import { theme } from '../theme.js';
import { Card } from './card.js';

export interface Measure<Summary = Statistics['total']> {
  label: string;
  tone: string;
  of: (summary: Summary) => number | null;
}

interface Props<Summary> {
  title: string;
  about: string;
  /** Bars are stacked counts. Lines are durations. */
  kind: 'bars' | 'lines';
  data: { range: string; bucket_seconds: number; total: Summary; buckets: (Summary & { at: string })[] };
  measures: Measure<Summary>[];
}

const HEIGHT = 180;
const CLOCK = { hour: 'numeric', minute: '2-digit' } as const;
const DAY = { month: 'short', day: 'numeric' } as const;
const COUNT_INCREMENTS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
/** Latency is drawn on a logarithmic scale, since a standby takes milliseconds and a queue can take hours. */
const TIME_MARKS = [1, 10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000, 86_400_000];

// eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- uPlot's enums exist only in its types.
const LOGARITHMIC: uPlot.Scale.Distr = 3;

/** Percentiles are only good to about 5%, so a third digit would mislead. */
const formatLatency = (ms: number): string => formatDuration(ms < 1000 ? Number(ms.toPrecision(2)) : ms);
const FORMATS = { bars: formatCount, lines: formatLatency };

function timeRange(low: number, high: number): [number, number] {
  if (!high) return [10, 10_000];
  return [TIME_MARKS.findLast((mark) => mark < low) ?? 1, TIME_MARKS.find((mark) => mark > high) ?? high];
}

/** A canvas needs the colour that a variable has under the present theme. */
function colourOf(element: HTMLElement, variable: string): string {
  element.style.color = `var(--${variable})`;
  return getComputedStyle(element).color;
}

/** The last measure comes first, so that in a stack each shorter bar is drawn over a taller one. */
function columnsOf<Summary>({ kind, data, measures }: Props<Summary>): uPlot.AlignedData {
  const middles = data.buckets.map(({ at }) => Date.parse(at) / 1000 + data.bucket_seconds / 2);
  const columns = measures.map((measure, index) =>
    data.buckets.map((bucket) =>
      kind === 'lines' || !measure.of(bucket)
        ? measure.of(bucket) || null
        : measures.slice(0, index + 1).reduce((sum, { of }) => sum + (of(bucket) ?? 0), 0),
    ),
  );
  return [middles, ...columns.reverse()];
}

function optionsOf<Summary>({ kind, data, measures }: Props<Summary>, box: HTMLElement): uPlot.Options {
  const axis = {
    stroke: colourOf(box, 'muted'),
    font: `11px ${getComputedStyle(box).fontFamily}`,
    ticks: { show: false },
  };
  const inDays = data.range.endsWith('d');
  const half = data.bucket_seconds / 2;
  const series = measures.map(({ tone }): uPlot.Series => {
    const colour = colourOf(box, `${tone}-mark`);
    return kind === 'bars'
      ? { fill: colour, width: 0, paths: uPlot.paths.bars?.({ size: [0.72, 24] }), points: { show: false } }
      : { stroke: colour, width: 1.5, spanGaps: true, points: { show: true, size: 5, fill: colour } };
  });
  return {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [10, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      x: { range: (_plot, first, last) => [first - half, last + half] },
      y:
        kind === 'bars'
          ? { range: (_plot, _low, high) => [0, Math.max(high * 1.1 || 0, 4)] }
          : { distr: LOGARITHMIC, range: (_plot, low, high) => timeRange(low, high) },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 80,
        grid: { show: false },
        ...(inDays && { incrs: [1, 2, 5, 7, 15, 30].map((days) => days * 86_400) }),
        values: (_plot, ticks) => ticks.map((at) => formatTime(at * 1000, inDays ? DAY : CLOCK)),
      },
      {
        ...axis,
        size: 54,
        ...(kind === 'bars'
          ? { incrs: COUNT_INCREMENTS }
          : {
              splits: (_plot, _axis, low, high) => TIME_MARKS.filter((mark) => mark >= low && mark <= high),
              filter: (_plot, marks) => marks,
            }),
        grid: { stroke: colourOf(box, 'line'), width: 1 },
        values: (_plot, ticks) => ticks.map(FORMATS[kind]),
      },
    ],
    series: [{}, ...series.reverse()],
  };
}

/** The legend gives the whole range's figures, or those of the bucket under the pointer or chosen with the arrows. */
export function Chart<Summary>(props: Props<Summary>): JSX.Element {
  const { title, about, kind, data, measures } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>(null);

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const hooks = { setCursor: [({ cursor }: uPlot) => setPointed(cursor.idx ?? null)] };
    const drawn = new uPlot({ ...optionsOf(props, element), hooks }, columnsOf(props), element);
    plot.current = drawn;
    const observer = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      drawn.destroy();
    };
  }, [useStore(theme), data.range]);
  useLayoutEffect(() => plot.current?.setData(columnsOf(props)), [data]);

  const onKeyDown = ({ key }: KeyboardEvent): void => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const at = direction && plot.current?.data[0][pointed === null ? data.buckets.length - 1 : pointed + direction];
    if (at) plot.current?.setCursor({ left: plot.current.valToPos(at, 'x'), top: 0 });
  };
  const bucket = pointed === null ? undefined : data.buckets[pointed];
  const caption = bucket ? `From ${formatTime(bucket.at, { ...DAY, ...CLOCK })}` : about;

  return (
    <Card title={title} aside={<span class="muted small">{caption}</span>}>
      <dl class="legend">
        {measures.map(({ label, tone, of }) => {
          const value = of(bucket ?? data.total);
          return (
            <div key={label} class={`tone-${tone}`}>
              <dt>{label}</dt>
              <dd>{value === null ? '–' : FORMATS[kind](value)}</dd>
            </div>
          );
        })}
      </dl>
      <div class="plot">
        <div
          ref={box}
          role="img"
          aria-label={`${title} over the last ${data.range}. The arrow keys step through it.`}
          tabIndex={0}
          onKeyDown={onKeyDown}
          onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
        />
        {!measures.some(({ of }) => of(data.total)) && <p class="muted">Nothing in this range</p>}
      </div>
    </Card>
  );
}
