import { randomBytes } from 'node:crypto';
import { within } from '../../async/timers.js';
import type { Engine } from '../../engine/engine.js';
import { EngineUnavailable } from '../../engine/errors.js';
import { commandScript, shellCommand } from './script.js';

const COMMAND = shellCommand('command.sh');

export interface Invocation {
  argv: string[];
  env?: ReadonlyMap<string, string>;
  timeout: number;
  /** Receives standard output and standard error, together. */
  onOutput: (bytes: Buffer) => void;
}

/** The sandbox stopped, or the connection to it broke, before a command had ended. */
export class SandboxInterrupted extends EngineUnavailable {}

/** Runs a command in a sandbox's workspace. It is sent on standard input, so that no secret is in an argument. */
export async function runCommand(engine: Engine, sandbox: string, invocation: Invocation): Promise<number | 'timeout'> {
  const { argv, env = new Map<string, string>(), timeout, onOutput } = invocation;
  const nonce = randomBytes(12).toString('hex');
  const trailer = new RegExp(`^${nonce} (\\d+)\n`);
  const channel = await engine.sandboxes.exec(sandbox, [...COMMAND, 'sh', nonce]).catch((error: unknown) => {
    throw new SandboxInterrupted((error as Error).message);
  });

  // The end of an unfinished line is held back, because it may be the start of the trailer that gives the exit status.
  let held: Buffer = Buffer.alloc(0);
  const read = async (): Promise<number | 'cut'> => {
    for await (const chunk of channel.output as AsyncIterable<Buffer>) {
      const bytes = Buffer.concat([held, chunk]);
      const at = bytes.indexOf(nonce);
      const end = at >= 0 ? at : Math.max(bytes.length - nonce.length, bytes.lastIndexOf('\n') + 1);
      onOutput(bytes.subarray(0, end));
      held = bytes.subarray(end);
      const [, status] = trailer.exec(held.toString('latin1')) ?? [];
      if (status) return Number(status);
    }
    return 'cut';
  };

  channel.input.write(commandScript(env, argv));
  const result = (await within(timeout, read())) ?? 'timeout';
  if (typeof result !== 'number') onOutput(held);
  channel.output.destroy();
  channel.close();
  if (result === 'cut') throw new SandboxInterrupted('The command was cut off.');
  return result;
}
