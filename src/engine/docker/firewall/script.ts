import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const FIREWALL_SCRIPT = fileURLToPath(new URL('../../../../docker/firewall.sh', import.meta.url));
export const FIREWALL_TIMEOUT_MS = 20_000;

/** The result codes that the script printed, which its header lists, or why it printed none. */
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
