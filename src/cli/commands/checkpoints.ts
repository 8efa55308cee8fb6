import type {
  Checkpoint,
  CheckpointDetail,
  CheckpointFailure,
  CheckpointList,
  Restore,
} from '../../api/schemas/checkpoint.js';
import { inOrderOfTime, notRestored, restoreHeadline } from '../../text/checkpoints.js';
import { formatSize } from '../../text/size.js';
import { call, NO_TIMEOUT } from '../client/api.js';
import { executionQuery, findRun, type RunOptions, runPath } from '../client/runs.js';
import { EXIT } from '../exit.js';
import { oneLine, safeJson } from '../render/control-characters.js';
import { ago } from '../render/format.js';
import { styled, table, tableWithHead } from '../render/layout.js';

function rowOf(entry: Checkpoint | CheckpointFailure): string[] {
  if (!('id' in entry))
    return ['-', ago(entry.at), styled('red', 'failed'), '-', '-', '-', oneLine(`${entry.trigger}: ${entry.message}`)];
  const { id, at, trigger, reason, files, bytes, added, modified, deleted, omitted } = entry;
  const why = oneLine(reason ? `${trigger}: ${reason}` : trigger);
  return [`${id}`, ago(at), `+${added} ~${modified} -${deleted}`, `${files}`, formatSize(bytes), `${omitted}`, why];
}

function printTable(list: (Checkpoint | CheckpointFailure)[]): void {
  console.log(tableWithHead(['ID', 'TAKEN', 'CHANGES', 'FILES', 'SIZE', 'LEFT OUT', 'WHY'], list.map(rowOf), 'wrap'));
}

/** `paths` may be only the first of `total`. */
function printPaths(title: string, paths: { why: string; path: string }[], total: number): void {
  if (total === 0) return;
  const rows = paths.map(({ why, path }) => [`  ${why.replace('_', ' ')}`, oneLine(path)]);
  console.log(`\n${styled('bold', title)}\n${table(rows, 'wrap')}`);
  if (total > paths.length) console.log(`  and ${total - paths.length} more`);
}

export async function checkpoints(runArg: string, id: number | undefined, options: RunOptions): Promise<void> {
  const { run_id } = await findRun(runArg, options);
  if (id === undefined) {
    const query = { execution_id: options.execution };
    const list = await call<CheckpointList>('GET', runPath(run_id, '/checkpoints'), { query });
    const entries = inOrderOfTime(list);
    if (options.json) console.log(safeJson(list));
    else if (entries.length > 0) printTable(entries);
    else console.error(`There are no checkpoints. ${oneLine(list.obstacle ?? '')}`.trim());
    return;
  }
  const one = await call<CheckpointDetail>('GET', runPath(run_id, `/checkpoints/${id}`));
  if (options.json) return console.log(safeJson(one));
  printTable([one]);
  const changes = one.changes.map(({ change, path }) => ({ why: change, path }));
  printPaths('Changes', changes, one.added + one.modified + one.deleted);
  printPaths('Left out', one.omissions, one.omitted);
}

export async function checkpoint(runArg: string, options: RunOptions & { reason?: string }): Promise<void> {
  const run = await findRun(runArg, options);
  const request = { query: executionQuery(run), body: { reason: options.reason }, idleTimeout: NO_TIMEOUT };
  const taken = await call<CheckpointDetail>('POST', runPath(run.run_id, '/checkpoints'), request);
  if (options.json) return console.log(safeJson(taken));
  printTable([taken]);
  printPaths('Left out', taken.omissions, taken.omitted);
}

export async function restore(runArg: string, id: number, options: RunOptions): Promise<void> {
  const { run_id } = await findRun(runArg, options);
  const done = await call<Restore>('POST', runPath(run_id, `/checkpoints/${id}/restore`), { idleTimeout: NO_TIMEOUT });
  if (done.left.some(({ why }) => why === 'failed')) process.exitCode = EXIT.failed;
  if (options.json) return console.log(safeJson(done));
  console.log(`${restoreHeadline(done)}: ${done.written} put back, ${done.removed} removed.`);
  console.log(`To undo this, restore checkpoint ${done.undo}.`);
  for (const { title, paths, total } of notRestored(done)) printPaths(title, paths, total);
}
