import type { VerificationView } from '../../api/schemas/contract.js';
import type { Run } from '../../api/schemas/run.js';
import { CommandError } from '../exit.js';
import { oneLine } from '../render/control-characters.js';
import { call, type Query } from './api.js';

export type RunDetail = Run & { executions: Run[]; children: string[] };

export interface RunPage {
  runs: Run[];
  next_cursor: string | null;
}

export interface RunOptions {
  execution?: string;
  json?: boolean;
}

const CANDIDATES_SHOWN = 5;

export function runPath(id: string, rest = ''): string {
  return `/v1/runs/${encodeURIComponent(id)}${rest}`;
}

/** The query that keeps later calls on this execution even if a follow-up starts. An empty id cannot be asked for. */
export function executionQuery({ execution_id }: Run): Query {
  return { execution_id: execution_id || undefined };
}

/** The search also matches titles, so pages are read until the prefix is known to be ambiguous or there are no more. */
async function runsWithPrefix(prefix: string): Promise<Run[]> {
  const found: Run[] = [];
  let cursor: string | undefined;
  do {
    const page: RunPage = await call('GET', '/v1/runs', { query: { q: prefix, limit: 200, cursor } });
    found.push(...page.runs.filter(({ run_id }) => run_id.startsWith(prefix)));
    cursor = page.next_cursor ?? undefined;
  } while (cursor && found.length < 2);
  return found;
}

/** Finds a run by its id, or by a prefix that only one id has. */
export async function findRun(runArg: string, { execution }: RunOptions): Promise<RunDetail> {
  const prefix = runArg.trim();
  if (!prefix) throw new CommandError('usage', 'Name a run, by its id or the start of it.');
  const get = (id: string): Promise<RunDetail> => call('GET', runPath(id), { query: { execution_id: execution } });
  try {
    return await get(prefix);
  } catch (error) {
    if (!(error instanceof CommandError) || error.kind !== 'noSuchRun') throw error;
    const [first, ...others] = await runsWithPrefix(prefix);
    if (!first || [first, ...others].some(({ run_id }) => run_id === prefix)) throw error;
    if (others.length === 0) return get(first.run_id);
    const lines = [first, ...others]
      .slice(0, CANDIDATES_SHOWN)
      .map((run) => `  ${oneLine(run.run_id)}  ${oneLine(run.title).slice(0, 40)}`);
    throw new CommandError('noSuchRun', [`More than one run's id starts with ${prefix}:`, ...lines].join('\n'));
  }
}

export async function findRunWithContract(runArg: string, options: RunOptions): Promise<RunDetail> {
  const run = await findRun(runArg, options);
  if (run.verdict === null) throw new CommandError('failed', `${oneLine(run.run_id)} has no contract.`);
  return run;
}

/** The verifications and waivers of one execution or of all, oldest first. */
export async function historyOf(runId: string, execution_id?: string): Promise<VerificationView[]> {
  const path = runPath(runId, '/verifications');
  return (await call<{ verifications: VerificationView[] }>('GET', path, { query: { execution_id } })).verifications;
}
