import type { Checkpoint, CheckpointDetail, CheckpointList } from '../../api/schemas/checkpoint.js';
import { formatSize } from '../../config/quantities.js';
import { call } from '../client/api.js';
import { findRun, pinned, type RunOptions, runPath } from '../client/runs.js';
import { ago } from '../render/format.js';
import { styled, table } from '../render/screen.js';
import { oneLine, safeJson } from '../render/text.js';

function rowOf({ id, at, trigger, reason, files, bytes, added, modified, deleted, omitted }: Checkpoint): string[] {
  const why = oneLine(reason ? `${trigger}: ${reason}` : trigger);
  return [
    String(id),
    ago(at),
    `+${added} ~${modified} -${deleted}`,
    String(files),
    formatSize(bytes),
    String(omitted),
    why,
  ];
}

function printTable(list: Checkpoint[]): void {
  const head = ['ID', 'TAKEN', 'CHANGES', 'FILES', 'SIZE', 'LEFT OUT', 'WHY'].map((name) => styled('bold', name));
  console.log(table([head, ...list.map(rowOf)], 'cut'));
}

/** Prints the first paths of `total`, each after a word on it. */
export function printPaths(title: string, paths: [word: string, path: string][], total: number): void {
  if (total === 0) return;
  const rows = paths.map(([word, path]) => [`  ${word.replace('_', ' ')}`, oneLine(path)]);
  console.log(`\n${styled('bold', title)}\n${table(rows, 'wrap')}`);
  if (total > paths.length) console.log(`  and ${total - paths.length} more`);
}

function printOmissions({ omissions, omitted }: CheckpointDetail): void {
  printPaths(
    'Left out',
    omissions.map(({ why, path }) => [why, path]),
    omitted,
  );
}

export async function checkpoints(typed: string, id: number | undefined, options: RunOptions): Promise<void> {
  const { run_id } = await findRun(typed, options);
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
  printPaths(
    'Changes',
    one.changes.map(({ change, path }) => [change, path]),
    one.added + one.modified + one.deleted,
  );
  printOmissions(one);
}

export async function checkpoint(typed: string, options: RunOptions & { reason?: string }): Promise<void> {
  const run = await findRun(typed, options);
  const request = { query: pinned(run), body: { reason: options.reason }, silence: 0 };
  const taken = await call<CheckpointDetail>('POST', runPath(run.run_id, '/checkpoints'), request);
  if (options.json) return console.log(safeJson(taken));
  printTable([taken]);
  printOmissions(taken);
}
