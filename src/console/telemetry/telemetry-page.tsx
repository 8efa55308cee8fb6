import type { JSX } from 'preact';
import type { TelemetryView } from '../../api/routes/telemetry.js';
import { useResource } from '../data/resource.js';
import { formatCount, humanize, plural } from '../format.js';
import { Tile } from '../overview/tiles.js';
import { Link, type PageProps, runUrl, useTitle, withQueryChanges } from '../router.js';
import { Card } from '../ui/card.js';
import { Chart, type Measure } from '../ui/chart.js';
import { titleOf } from '../ui/run-status.js';
import { Loaded } from '../ui/states.js';

type Counts = TelemetryView['overall'];

const RANGES = ['7', '30', '90'];
const BLOCKS = 'blocks.';

const blocksIn = (counts: Counts): [string, number][] =>
  Object.entries(counts).flatMap(([name, count]) =>
    name.startsWith(BLOCKS) ? [[name.slice(BLOCKS.length), count]] : [],
  );

/** `blocks` is the sum over all rules. */
const countOf = (counts: Counts, name: string): number =>
  name === 'blocks' ? blocksIn(counts).reduce((sum, [, count]) => sum + count, 0) : (counts[name] ?? 0);

const CHARTS: [title: string, about: string, tones: Record<string, string>][] = [
  ['Verifications', 'Each day, in UTC', { passes: 'success', failures: 'danger', waivers: 'warning' }],
  ['Interventions', 'Finishes refused, and actions blocked', { refusals: 'warning', blocks: 'danger' }],
  ['Checkpoints', 'Taken and restored', { checkpoints: 'active', restores: 'warning' }],
];
const TILES = ['waivers', 'refusals', 'blocks', 'allowed_commands', 'required_contracts', 'migrations'];
const COLUMNS = ['passes', 'failures', 'refusals', 'blocks'];

function sum(days: TelemetryView['days']): Counts {
  const total: Counts = {};
  for (const [name, count] of days.flatMap(({ counts }) => Object.entries(counts)))
    total[name] = (total[name] ?? 0) + count;
  return total;
}

function Totals({ total, overall }: { total: Counts; overall: Counts }): JSX.Element {
  const passes = countOf(total, 'passes');
  const verified = passes + countOf(total, 'failures');
  return (
    <ul class="tiles even">
      {TILES.map((name) => (
        <Tile key={name} label={humanize(name)} value={formatCount(countOf(total, name))}>
          {formatCount(countOf(overall, name))} in all time
        </Tile>
      ))}
      <Tile label="Pass rate" value={verified > 0 ? `${Math.floor((100 * passes) / verified)}%` : '–'}>
        Of {plural(verified, 'verification')}
      </Tile>
    </ul>
  );
}

function BlocksByRule({ total }: { total: Counts }): JSX.Element {
  const blocks = blocksIn(total).sort(([, a], [, b]) => b - a);
  return (
    <Card title="Blocks by rule">
      {blocks.length === 0 && <p class="muted">Nothing was blocked in this range.</p>}
      <ul class="grid">
        {blocks.map(([rule, count]) => (
          <li key={rule} class="meter">
            <code>{rule}</code>
            <span class="number">{formatCount(count)}</span>
            <progress aria-label={`Share of blocks by ${rule}`} max={countOf(total, 'blocks')} value={count} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Runs({ runs }: Pick<TelemetryView, 'runs'>): JSX.Element {
  return (
    <Card title="Latest runs under a contract" flush>
      {runs.length === 0 ? (
        <p class="item muted">No run has been verified yet.</p>
      ) : (
        <table class="table counts">
          <thead>
            <tr>
              <th>Run</th>
              {COLUMNS.map((name) => (
                <th key={name}>{humanize(name)}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {runs.map(({ run_id, title, verdict, counts }) => (
              <tr key={run_id}>
                <td>
                  <Link href={runUrl(run_id)}>
                    <bdi>{titleOf({ title })}</bdi>
                  </Link>{' '}
                  {verdict && <span class="chip">{humanize(verdict)}</span>}
                </td>
                {COLUMNS.map((name) => (
                  <td key={name} class="number">
                    {formatCount(countOf(counts, name))}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}

function Figures({ telemetry: { overall, days, runs } }: { telemetry: TelemetryView }): JSX.Element {
  const total = sum(days);
  const buckets = days.map(({ day, counts }) => ({ at: day, counts }));
  const data = { range: `${days.length}d`, bucket_seconds: 86_400, total: { counts: total }, buckets };
  const measures = (tones: Record<string, string>): Measure<{ counts: Counts }>[] =>
    Object.entries(tones).map(([name, tone]) => ({
      label: humanize(name),
      tone,
      of: ({ counts }) => countOf(counts, name),
    }));
  return (
    <>
      <Totals total={total} overall={overall} />
      <div class="columns charts">
        {CHARTS.map(([title, about, tones]) => (
          <Chart key={title} title={title} about={about} kind="bars" data={data} measures={measures(tones)} />
        ))}
        <BlocksByRule total={total} />
      </div>
      <Runs runs={runs} />
    </>
  );
}

export function TelemetryPage({ query }: PageProps): JSX.Element {
  useTitle('Telemetry');
  const days = RANGES.find((each) => each === query.get('days')) ?? '30';
  const telemetry = useResource<TelemetryView>(`/v1/telemetry?days=${days}&limit=20`);
  return (
    <>
      <div class="heading inline">
        <h1>Telemetry</h1>
        <nav class="segments" aria-label="Range of the figures">
          {RANGES.map((each) => (
            <Link key={each} href={withQueryChanges({ days: each })} current={each === days}>
              {each}d
            </Link>
          ))}
        </nav>
      </div>
      <Loaded resource={telemetry} what="the telemetry">
        {(data) => <Figures telemetry={data} />}
      </Loaded>
    </>
  );
}
