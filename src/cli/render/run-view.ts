import type { Status } from '../../api/routes/server.js';
import type { RunContract } from '../../api/schemas/contract.js';
import type { Event, Run } from '../../api/schemas/run.js';
import { duration } from '../../text/duration.js';
import { formatSize } from '../../text/size.js';
import type { RunDetail } from '../client/runs.js';
import { blockReasons } from './contract-view.js';
import { oneLine } from './control-characters.js';
import { ago, endReason, runTime, statusOf, styleOf } from './format.js';
import { type Fact, factRows, indented, listFacts, styled, table } from './layout.js';

export interface RunFacts {
  run: RunDetail;
  events: Event[];
  /** The last lines of the log. */
  log: string;
  /** Set only for a queued run. */
  server?: Status;
  /** Set only for a run under a contract. */
  contractState?: RunContract;
}

const EVENTS_SHOWN = 12;
const LONGEST_LOG_LINE = 500;

const REPORTS: Record<Run['report']['state'], string> = {
  pending: 'not sent yet',
  sent: 'sent to Warp',
  rejected: 'refused by Warp',
  abandoned: 'given up on, so the run may still be open at Warp',
  superseded: 'dropped for a follow-up',
};

const joined = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join(', ');

function waitingFor(run: RunDetail, server: Status): string {
  if (server.draining) return 'The server is draining. `oz-runtime drain --undo` lets it launch again.';
  if (server.obstacles.length > 0) return server.obstacles.join(' ');
  if (run.executions.filter(({ state }) => state !== 'finished').length > 1)
    return 'An earlier execution must end first.';
  return `A free slot: ${server.starting + server.running} of ${server.capacity} are in use (max_runs).`;
}

function describeReport({ outcome, report: { state, via, attempts, error } }: Run): string | undefined {
  if (!outcome) return undefined;
  const text = joined(
    REPORTS[state],
    via && (via === 'cli' ? 'by the Oz CLI' : 'over HTTP'),
    attempts > 1 && `${attempts} tries`,
  );
  return error && state !== 'sent' ? `${text}: ${error}` : text;
}

function describeImage({ image, id, mount_path, unchecked, pull }: Run['images'][number]): string {
  return joined(
    mount_path ? `${image} at ${mount_path}` : image,
    id?.replace(/^sha256:(.{12}).*/, '$1'),
    unchecked && 'cached, as the registry was unavailable',
    pull && `pulling ${formatSize(pull.done_bytes)} of ${formatSize(pull.total_bytes)}`,
  );
}

function facts({ run, server, contractState }: RunFacts): string {
  const live = run.state === 'running';
  const time = runTime(run);
  const others = run.executions.length > 1 && run.executions.map(({ execution_id }) => execution_id || '""').join(', ');
  const status = joined(
    statusOf(run),
    run.failure?.reason,
    run.exit_code !== null && `exit code ${run.exit_code}`,
    time && (live ? `${time} so far` : `after ${time}`),
    live && (run.last_output_at ? `last output ${ago(run.last_output_at)}` : 'no output yet'),
  );
  const rows: Fact[] = [
    ['Status', status],
    ['Cause', endReason(run)],
    ['Hint', run.failure?.hint],
    ['Waiting', server && waitingFor(run, server)],
    ['Verdict', contractState && `${contractState.verdict}, under the contract "${contractState.contract.title}"`],
    ...(contractState ? blockReasons(contractState) : []),
    ['Report', describeReport(run)],
    ['At Warp', joined(run.warp.state && `${run.warp.state} when last asked`, run.warp.link)],
    ['Deadline', live && run.deadline_at && `in ${duration(Date.parse(run.deadline_at) - Date.now())}`],
    ['Run', run.run_id],
    ['Execution', others && `${run.execution_id || '""'} (of ${others})`],
    ['Parent', run.parent_run_id],
    ...listFacts('Children', run.children),
    ['From', joined(run.worker_id && `worker ${run.worker_id}`, run.owner)],
    ['Environment', joined(run.environment_id, run.prebuild && `from the prebuild ${run.prebuild}`)],
    ['Sandbox', run.sandbox],
    ...listFacts('Images', run.images.map(describeImage)),
  ];
  const cells = factRows(rows, (name) => (name === 'Status' ? styleOf(run) : 'dim'));
  return table(cells, 'wrap');
}

function describeEvent({ type, detail }: Event): string {
  const fields = Object.entries(detail as Record<string, unknown>).flatMap(([name, value]) => {
    if (value === null || value === false) return [];
    return value === true ? name : `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`;
  });
  return `${oneLine(type.replaceAll('_', ' '))}  ${styled('dim', oneLine(fields.join(' ')))}`.trim();
}

function timeline({ run, events }: RunFacts): string {
  const start = Date.parse(run.queued_at);
  const rows = events.map((event) => [`  +${duration(Date.parse(event.at) - start)}`, describeEvent(event)]);
  const hidden = rows.length - EVENTS_SHOWN + 1;
  if (hidden > 1) rows.splice(EVENTS_SHOWN / 2, hidden, ['  …', `${hidden} more, which --json lists`]);
  const heading = `${styled('bold', 'Timeline')}, from ${run.queued_at.replace(/\.\d+/, '')} (${ago(run.queued_at)})`;
  return rows.length > 0 ? `${heading}\n${table(rows, 'cut')}` : heading;
}

function lastLines({ run, log }: RunFacts): string {
  if (!log) return run.log_bytes === 0 && run.outcome ? 'It printed nothing.' : '';
  const cut = log
    .trimEnd()
    .split('\n')
    .map((line) => (line.length > LONGEST_LOG_LINE ? `…${line.slice(-LONGEST_LOG_LINE)}` : line));
  const text = indented(cut.join('\n'), 2);
  return `${styled('bold', 'End of the log')} (${formatSize(run.log_bytes)} in all)\n${text}`;
}

/** The output of `oz-runtime show`. */
export function runView(found: RunFacts): string {
  const title = styled('bold', oneLine(found.run.title) || 'Untitled');
  return [`${title}\n${facts(found)}`, timeline(found), lastLines(found)].filter(Boolean).join('\n\n');
}
