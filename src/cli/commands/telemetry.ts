import type { TelemetryView } from '../../api/routes/telemetry.js';
import { call } from '../client/api.js';
import { findRun } from '../client/runs.js';
import { verdictWord } from '../render/format.js';
import { styled, table } from '../render/screen.js';
import { oneLine, safeJson } from '../render/text.js';

type Counts = TelemetryView['overall'];

const COLUMNS = ['passes', 'failures', 'waivers', 'refusals'];

const head = (...names: string[]): string[] => names.map((name) => styled('bold', name.toUpperCase()));
const cells = (counts: Counts): string[] => COLUMNS.map((name) => String(counts[name] ?? 0));

function totals(counts: Counts): string {
  return table(
    Object.entries(counts).map(([name, count]) => [oneLine(name), String(count)]),
    'cut',
  );
}

function byDay({ days }: TelemetryView): string | false {
  const rows = days
    .filter(({ counts }) => COLUMNS.some((name) => counts[name]))
    .map(({ day, counts }) => [day, ...cells(counts)]);
  return rows.length > 0 && table([head('day', ...COLUMNS), ...rows], 'cut');
}

function byRun({ runs }: TelemetryView): string | false {
  const rows = runs.map(({ run_id, verdict, counts, title }) => [
    oneLine(run_id),
    verdictWord(verdict),
    ...cells(counts),
    oneLine(title),
  ]);
  return rows.length > 0 && table([head('run', 'verdict', ...COLUMNS, 'title'), ...rows], 'cut');
}

export async function telemetry(
  typed: string | undefined,
  options: { days: number; limit: number; json?: boolean },
): Promise<void> {
  const { days, limit, json } = options;
  const run_id = typed === undefined ? undefined : (await findRun(typed, {})).run_id;
  const view = await call<TelemetryView>('GET', '/v1/telemetry', { query: { run_id, days, limit } });
  if (json) console.log(safeJson(view));
  else if (run_id) console.log(totals(view.runs[0]?.counts ?? {}));
  else
    console.log(
      [`${styled('bold', 'Overall')}\n${totals(view.overall)}`, byDay(view), byRun(view)].filter(Boolean).join('\n\n'),
    );
}
