import { createWriteStream, existsSync, openSync, rmSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { NO_TIMEOUT, open, rethrowReadError } from '../client/api.js';
import { findRun, type RunOptions, runPath } from '../client/runs.js';
import { CommandError } from '../exit.js';
import { safeJson } from '../render/control-characters.js';

export async function download(runArg: string, id: number, options: RunOptions & { out?: string }): Promise<void> {
  const { out = '.', json } = options;
  if (out === '-' && (json || process.stdout.isTTY))
    throw new CommandError('usage', 'With --out - the output is a tar. Pipe it somewhere, and leave --json out.');
  const path = resolve(out, statSync(out, { throwIfNoEntry: false })?.isDirectory() ? `checkpoint-${id}.tar` : '');
  if (out !== '-' && existsSync(path))
    throw new Error(`${path} exists, and a download never overwrites. Choose another name with --out.`);

  const { run_id } = await findRun(runArg, options);
  const archive = await open('GET', runPath(run_id, `/checkpoints/${id}/archive`), { idleTimeout: NO_TIMEOUT });
  if (out === '-') {
    return pipeline(archive, process.stdout).catch((error: unknown) => {
      // A reader such as `tar` may close the pipe once it has the file that it wants.
      if ((error as NodeJS.ErrnoException).code !== 'EPIPE') rethrowReadError(error);
    });
  }

  const fd = openSync(path, 'wx', 0o600);
  // A truncated tar can look complete, so the file is removed unless the download finishes.
  const discard = (): void => rmSync(path, { force: true });
  process.once('exit', discard);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
  await pipeline(archive, createWriteStream(path, { fd })).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).syscall === 'write') throw error;
    rethrowReadError(error);
  });
  process.off('exit', discard);
  console.log(json ? safeJson({ path, bytes: statSync(path).size }) : path);
}
