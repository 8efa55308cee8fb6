import type { TelemetryView } from '../../api/routes/telemetry.js';
import { call } from '../client/api.js';
import { findRun } from '../client/runs.js';
import { oneLine, safeJson } from '../render/control-characters.js';
import { styledVerdict } from '../render/format.js';
import { styled, table, tableWithHead } from '../render/layout.js';

type Counts = TelemetryView['overall'];

type Options = { days: number; limit: number; json?: boolean };

const COLUMNS = ['passes', 'failures', 'waivers', 'refusals'];

const head = (...names: string[]): string[] => names.map((name) => name.toUpperCase());
const cells = (counts: Counts): string[] => COLUMNS.map((name) => String(counts[name] ?? 0));

function totals(counts: Counts): string {
  const rows = Object.entries(counts).map(([name, count]) => [oneLine(name), String(count)]);
  return table(rows, 'cut');
}

function byDay({ days }: TelemetryView): string | false {
  const rows = days
    .filter(({ counts }) => COLUMNS.some((name) => counts[name]))
    .map(({ day, counts }) => [day, ...cells(counts)]);
  return rows.length > 0 && tableWithHead(head('day', ...COLUMNS), rows);
}

function byRun({ runs }: TelemetryView): string | false {
  const rows = runs.map((run) => [
    oneLine(run.run_id),
    styledVerdict(run.verdict),
    ...cells(run.counts),
    oneLine(run.title),
  ]);
  return rows.length > 0 && tableWithHead(head('run', 'verdict', ...COLUMNS, 'title'), rows);
}

export async function telemetry(runArg: string | undefined, { days, limit, json }: Options): Promise<void> {
  const run_id = runArg === undefined ? undefined : (await findRun(runArg, {})).run_id;
  const view = await call<TelemetryView>('GET', '/v1/telemetry', { query: { run_id, days, limit } });
  if (json) console.log(safeJson(view));
  else if (run_id) console.log(totals(view.runs[0]?.counts ?? {}));
  else
    console.log(
      [`${styled('bold', 'Overall')}\n${totals(view.overall)}`, byDay(view), byRun(view)].filter(Boolean).join('\n\n'),
    );
}
