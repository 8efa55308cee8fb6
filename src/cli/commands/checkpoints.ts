import type { Checkpoint, CheckpointDetail, CheckpointList, Restore } from '../../api/schemas/checkpoint.js';
import { formatSize } from '../../text/size.js';
import { call, NO_TIMEOUT } from '../client/api.js';
import { executionQuery, findRun, type RunOptions, runPath } from '../client/runs.js';
import { EXIT } from '../exit.js';
import { oneLine, safeJson } from '../render/control-characters.js';
import { ago } from '../render/format.js';
import { styled, table, tableWithHead } from '../render/layout.js';

function printTable(list: Checkpoint[]): void {
  const rows = list.map(({ id, at, trigger, reason, files, bytes, added, modified, deleted, omitted }) => {
    const why = oneLine(reason ? `${trigger}: ${reason}` : trigger);
    return [`${id}`, ago(at), `+${added} ~${modified} -${deleted}`, `${files}`, formatSize(bytes), `${omitted}`, why];
  });
  console.log(tableWithHead(['ID', 'TAKEN', 'CHANGES', 'FILES', 'SIZE', 'LEFT OUT', 'WHY'], rows));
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
    if (options.json) console.log(safeJson(list));
    else if (list.checkpoints.length > 0) printTable(list.checkpoints);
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
  const failed = done.left.some(({ why }) => why === 'failed');
  if (failed) process.exitCode = EXIT.failed;
  if (options.json) return console.log(safeJson(done));
  console.log(
    `Restored checkpoint ${id}${failed ? ' in part' : ''}: ${done.written} put back, ${done.removed} removed.`,
  );
  console.log(`To undo this, restore checkpoint ${done.undo}.`);
  printPaths('Still different', done.left, done.left_count);
}
