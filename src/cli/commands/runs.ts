import type { Run } from '../../api/schemas/run.js';
import { call } from '../client/api.js';
import type { RunPage } from '../client/runs.js';
import { oneLine, safeJson } from '../render/control-characters.js';
import { ago, runTime, statusOf, styledVerdict, styleOf } from '../render/format.js';
import { styled, tableWithHead } from '../render/layout.js';

interface Options {
  state?: string;
  outcome?: string;
  verdict?: string;
  worker?: string;
  owner?: string;
  since?: string;
  cursor?: string;
  limit: number;
  quiet?: boolean;
  json?: boolean;
}

type Column = { name: string; cell: (run: Run) => string; hidden?: boolean };

const PAGE_SIZE = 1000;
/** A version 7 UUID starts with the time, and this many characters reach the millisecond. */
const SHORT_ID_LENGTH = 13;

async function list(q: string | undefined, options: Options): Promise<RunPage> {
  const { state, outcome, verdict, worker, owner, since, limit } = options;
  const filters = { q, state, outcome, verdict, worker_id: worker, owner, since };
  const runs: Run[] = [];
  let { cursor } = options;
  do {
    const query = { ...filters, cursor, limit: Math.min(limit - runs.length, PAGE_SIZE) };
    const page: RunPage = await call('GET', '/v1/runs', { query });
    runs.push(...page.runs);
    cursor = page.next_cursor ?? undefined;
  } while (cursor && runs.length < limit);
  return { runs, next_cursor: cursor ?? null };
}

function runTable(runs: Run[]): string {
  const short = (id: string): string => (/^[\da-f-]{36}$/i.test(id) ? id.slice(0, SHORT_ID_LENGTH) : id);
  const shorten = process.stdout.isTTY && new Set(runs.map(({ run_id }) => short(run_id))).size === runs.length;
  const shown = (id: string): string => oneLine(shorten ? short(id) : id);
  const columns: Column[] = [
    { name: 'RUN', cell: (run) => shown(run.run_id) },
    { name: 'STATUS', cell: (run) => styled(styleOf(run), statusOf(run)) },
    { name: 'VERDICT', cell: (run) => styledVerdict(run.verdict), hidden: !runs.some((run) => run.verdict) },
    { name: 'PARENT', cell: (run) => shown(run.parent_run_id ?? '-'), hidden: !runs.some((run) => run.parent_run_id) },
    { name: 'ACCEPTED', cell: (run) => ago(run.queued_at) },
    { name: 'RAN', cell: (run) => runTime(run) ?? '-' },
    { name: 'TITLE', cell: (run) => oneLine(run.title) },
  ];
  const visible = columns.filter(({ hidden }) => !hidden);
  const head = visible.map(({ name }) => name);
  const rows = runs.map((run) => visible.map(({ cell }) => cell(run)));
  return tableWithHead(head, rows);
}

export async function runs(search: string | undefined, options: Options): Promise<void> {
  const page = await list(search, options);
  if (options.json) return console.log(safeJson(page));
  if (options.quiet) for (const { run_id } of page.runs) console.log(oneLine(run_id));
  else if (page.runs.length > 0) console.log(runTable(page.runs));
  else console.error('No runs found.');
  if (page.next_cursor) console.error(`There are more: raise --limit, or add --cursor ${oneLine(page.next_cursor)}`);
}
