import type { Engine } from '../engine/engine.js';
import { runCommand } from '../runs/sandboxes/command.js';
import { shellCommand } from '../runs/sandboxes/script.js';

const FINGERPRINT = shellCommand('gate/fingerprint.sh');
const TIMEOUT_MS = 600_000;

/** A hash of a workspace's state. It is null if the workspace cannot be listed, and null never counts as unchanged. */
export async function takeFingerprint(engine: Engine, sandbox: string): Promise<string | null> {
  let printed = '';
  await runCommand(engine, sandbox, {
    argv: FINGERPRINT,
    timeout: TIMEOUT_MS,
    onOutput: (bytes) => (printed += bytes.toString()),
  });
  return /^[\da-f]{64}/.exec(printed)?.[0] ?? null;
}
