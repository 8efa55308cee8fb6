import type { ToolCall } from '../gate/hook-events.js';
import { readShell, type ShellScript } from './shell/reader.js';

export type ShellCall = ToolCall & { kind: 'shell' };

const MOST_TYPED_LINES = 1000;
const readings = new WeakMap<ShellCall, ShellScript>();

/** Typed text that is not a script is most likely for another program, so only the lines that a shell would take count. */
function read({ command, cwd, typed }: ShellCall): ShellScript {
  const whole = readShell(command, { cwd });
  const lines = command.split('\n');
  if (!typed || !whole.unreadable || lines.length > MOST_TYPED_LINES) return whole;
  const readable = lines.map((line) => readShell(line, { cwd })).filter(({ unreadable }) => !unreadable);
  return { commands: readable.flatMap(({ commands }) => commands) };
}

/** A call's script, parsed once for both the rules and the checkpoints. */
export function readingOf(call: ShellCall): ShellScript {
  const script = readings.get(call) ?? read(call);
  readings.set(call, script);
  return script;
}
