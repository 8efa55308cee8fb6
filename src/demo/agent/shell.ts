import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

export interface Exit {
  /** Null if it was killed, as at its timeout. */
  status: number | null;
  stdout: string;
  stderr: string;
}

export function quoted(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

export async function runShell(command: string, input = '', options: SpawnOptions = {}): Promise<Exit> {
  const child = spawn('/bin/sh', ['-c', command], { ...options, stdio: 'pipe' });
  // A command need not read its input.
  child.stdin.on('error', () => undefined).end(input);
  const exited = once(child, 'exit') as Promise<[number | null]>;
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
  return { status, stdout, stderr };
}
