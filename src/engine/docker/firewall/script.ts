import { execFile } from 'node:child_process';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const FIREWALL_SCRIPT = fileURLToPath(new URL('../../../../docker/firewall.sh', import.meta.url));
export const FIREWALL_TIMEOUT_MS = 20_000;

/** The words that the script printed, or why it printed none. */
export interface ScriptResult {
  words: string[];
  error: string;
}

export function scriptResult(stdout: string, stderr: string, otherwise: string): ScriptResult {
  const cause = stderr.split('\n').find((line) => line.trim() && !line.startsWith('#'));
  return { words: stdout.split(/\s+/).filter(Boolean), error: cause ?? otherwise };
}

export function runScript(args: string[]): Promise<ScriptResult> {
  return new Promise((resolve) => {
    execFile('/bin/sh', [FIREWALL_SCRIPT, ...args], { timeout: FIREWALL_TIMEOUT_MS }, (error, stdout, stderr) => {
      resolve(scriptResult(stdout, stderr, error?.message ?? ''));
    });
  });
}

/** Has the firewall service run the script. Rejects if the service is not there. */
export async function askService(path: string, args: string[]): Promise<ScriptResult> {
  const socket = connect({ path, signal: AbortSignal.timeout(FIREWALL_TIMEOUT_MS) }).end(args.join(' '));
  return JSON.parse(await text(socket)) as ScriptResult;
}
