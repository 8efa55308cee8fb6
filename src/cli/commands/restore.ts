import type { Restore } from '../../api/schemas/checkpoint.js';
import { call, NO_TIMEOUT } from '../client/api.js';
import { findRun, type RunOptions, runPath } from '../client/runs.js';
import { EXIT } from '../exit.js';
import { safeJson } from '../render/text.js';
import { printPaths } from './checkpoints.js';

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
