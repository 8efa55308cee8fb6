import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { PassThrough } from 'node:stream';
import { ReadStream } from 'node:tty';
import type { Channel, Terminal } from '../sandboxes.js';

export interface ExecContext {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** With a shell in between, a command that cannot be run exits with 126 or 127, as it does in a container. */
const throughShell = (command: string[]): string[] => ['-c', 'exec "$@"', 'sh', ...command];

/** Runs a command as the leader of a session of its own. Standard error is dropped. */
export async function runWithChannel(
  command: string[],
  context: ExecContext,
): Promise<Channel & { child: ChildProcess }> {
  const child = spawn('/bin/sh', throughShell(command), {
    ...context,
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  await once(child, 'spawn');
  // Node discards what a child that has exited printed, unless it is already being read.
  const output = child.stdout.pipe(new PassThrough(), { end: false });
  child.stdout.on('error', () => undefined).on('close', () => output.end());
  child.stdin.on('error', () => undefined);
  const close = (): void => {
    child.stdin.destroy();
    child.stdout.unpipe(output).destroy();
  };
  return { child, input: child.stdin, output, close };
}

/** Runs an interactive command, on the user's own terminal if there is one, and resolves to its exit status. */
export async function runInTerminal(command: string[], context: ExecContext, terminal: Terminal): Promise<number> {
  const { stdin, stdout, stderr, tty } = terminal;
  const direct = tty !== undefined && stdin instanceof ReadStream;
  if (direct) stdin.setRawMode(false).pause();
  const child = spawn('/bin/sh', throughShell(command), { ...context, stdio: direct ? [stdin, tty, tty] : 'pipe' });
  if (child.stdin) stdin.pipe(child.stdin).on('error', () => undefined);
  child.stdout?.pipe(stdout, { end: false });
  child.stderr?.pipe(stderr, { end: false });

  // On a shared terminal, Ctrl-C reaches this process too, but is meant for the command.
  const ignore = (): void => undefined;
  if (direct) process.on('SIGINT', ignore);
  try {
    const [status, signal] = (await once(child, 'close')) as [number | null, NodeJS.Signals];
    return status ?? 128 + constants.signals[signal];
  } finally {
    process.off('SIGINT', ignore);
    if (child.stdin) stdin.unpipe(child.stdin);
  }
}
