import type { Run } from '../../api/schemas/run.js';
import { call } from '../client/api.js';
import type { RunPage } from '../client/runs.js';
import { ago, runTime, statusOf, styleOf, verdictWord } from '../render/format.js';
import { styled, table } from '../render/screen.js';
import { oneLine, safeJson } from '../render/text.js';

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

const PAGE = 1000;
/** A version 7 UUID starts with the time, and needs this much of it to name the millisecond. */
const SHORT_ID = 13;

async function list(q: string | undefined, options: Options): Promise<RunPage> {
  const { state, outcome, verdict, worker: worker_id, owner, since, limit } = options;
  const runs: Run[] = [];
  let { cursor } = options;
  do {
    const query = {
      q,
      state,
      outcome,
      verdict,
      worker_id,
      owner,
      since,
      cursor,
      limit: Math.min(limit - runs.length, PAGE),
    };
    const page: RunPage = await call('GET', '/v1/runs', { query });
    runs.push(...page.runs);
    cursor = page.next_cursor ?? undefined;
  } while (cursor && runs.length < limit);
  return { runs, next_cursor: cursor ?? null };
}

function rows(runs: Run[]): string[][] {
  const short = (id: string): string => (/^[\da-f-]{36}$/i.test(id) ? id.slice(0, SHORT_ID) : id);
  const shorten = process.stdout.isTTY && new Set(runs.map(({ run_id }) => short(run_id))).size === runs.length;
  const verdicts = runs.some(({ verdict }) => verdict);
  const parents = runs.some(({ parent_run_id }) => parent_run_id);
  const shown = (id: string): string => oneLine(shorten ? short(id) : id);
  const head = [
    'RUN',
    'STATUS',
    ...(verdicts ? ['VERDICT'] : []),
    ...(parents ? ['PARENT'] : []),
    'ACCEPTED',
    'RAN',
    'TITLE',
  ];
  return [
    head.map((name) => styled('bold', name)),
    ...runs.map((run) => [
      shown(run.run_id),
      styled(styleOf(run), statusOf(run)),
      ...(verdicts ? [verdictWord(run.verdict)] : []),
      ...(parents ? [shown(run.parent_run_id ?? '-')] : []),
      ago(run.queued_at),
      runTime(run) ?? '-',
      oneLine(run.title),
    ]),
  ];
}

export async function runs(search: string | undefined, options: Options): Promise<void> {
  const page = await list(search, options);
  if (options.json) return console.log(safeJson(page));
  if (options.quiet) for (const { run_id } of page.runs) console.log(oneLine(run_id));
  else if (page.runs.length > 0) console.log(table(rows(page.runs), 'cut'));
  else console.error('No runs found.');
  if (page.next_cursor) console.error(`There are more: raise --limit, or add --cursor ${oneLine(page.next_cursor)}`);
}
