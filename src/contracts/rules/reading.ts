import type { ToolCall } from '../gate/hook-events.js';
import { readShell } from '../shell.js';
import type { ShellScript } from '../shell.js';

export type ShellCall = ToolCall & { kind: 'shell' };

const readings = new WeakMap<ShellCall, ShellScript>();

/** A call's script, parsed once for both the rules and the checkpoints. */
export function readingOf(call: ShellCall): ShellScript {
  const script = readings.get(call) ?? readShell(call.command, { cwd: call.cwd });
  readings.set(call, script);
  return script;
}
