import type { Engine } from '../engine/engine.js';
import { runCommand } from '../runs/sandboxes/command.js';
import { shellCommand } from '../runs/sandboxes/script.js';
import { readable } from './paths.js';

const REMOTE_HAS = shellCommand('workspace/remote-has.sh');
const TIMEOUT_MS = 120_000;
const MAX_OUTPUT = 64 * 1024;

export interface Remote {
  repository: string;
  commit: string;
  url: string;
  /** The remote may be sent the run's GITHUB_ACCESS_TOKEN. */
  withToken: boolean;
}

/** `error` is in git's words, and is not masked. */
export type RemoteAnswer = 'has' | 'lacks' | { error: string };

/** Asks a remote, from inside the sandbox, whether it has a commit. What git knows of the remote proves nothing. */
export async function askRemote(
  engine: Engine,
  sandbox: string,
  env: ReadonlyMap<string, string>,
  remote: Remote,
): Promise<RemoteAnswer> {
  const token = remote.withToken ? env.get('GITHUB_ACCESS_TOKEN') : undefined;
  let output = '';
  const status = await runCommand(engine, sandbox, {
    argv: [...REMOTE_HAS, 'sh', readable(remote.repository), remote.commit],
    env: new Map([...env, ['OZ_REMOTE', readable(remote.url)], ['OZ_REMOTE_TOKEN', token ?? '']]),
    timeout: TIMEOUT_MS,
    onOutput: (bytes) => {
      if (output.length < MAX_OUTPUT) output += bytes.toString();
    },
  });
  if (status === 0) return 'has';
  if (status === 1) return 'lacks';
  const [firstError = 'Git failed.'] = /^fatal: .{0,1000}$/m.exec(output) ?? [];
  return { error: status === 'timeout' ? 'It did not answer in time.' : firstError };
}
