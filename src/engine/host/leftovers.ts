import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import pLimit from 'p-limit';

/** A process that forks as fast as it is killed is left to the next removal. */
const ROUNDS = 20;

async function throughProc(variable: string): Promise<number[]> {
  const pids = (await readdir('/proc')).map(Number).filter(Number.isInteger);
  // Another user's process cannot be read, and one that has ended has no environment.
  const hasVariable = (pid: number): Promise<boolean> =>
    readFile(`/proc/${pid}/environ`).then(
      (environment) => environment.includes(`${variable}\0`),
      () => false,
    );
  const found = await pLimit(8).map(pids, hasVariable);
  return pids.filter((_, index) => found[index]);
}

async function throughPs(variable: string): Promise<number[]> {
  const { stdout } = await promisify(execFile)('/bin/ps', ['-AEww', '-o', 'pid=,command='], { maxBuffer: 2 ** 28 });
  const lines = stdout.split('\n').filter((line) => `${line} `.includes(` ${variable} `));
  return lines.map((line) => parseInt(line)).filter((pid) => pid > 1);
}

/** Kills a process, or with a negative number a group, that may have ended just now. */
export function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has ended, or has become another user's.
  }
}

/** Kills every process that was started with `variable`, as `NAME=value`, in whatever session it is by now. */
export async function killProcessesWith(variable: string): Promise<void> {
  for (let round = 0; round < ROUNDS; round++) {
    const found = await (process.platform === 'darwin' ? throughPs : throughProc)(variable);
    const pids = found.filter((pid) => pid !== process.pid);
    if (pids.length === 0) return;
    pids.forEach(kill);
  }
}
