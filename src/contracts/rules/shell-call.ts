import type { ToolCall } from '../gate/hook-events.js';
import { readShell, type ShellScript } from './shell/reader.js';

export type ShellCall = ToolCall & { kind: 'shell' };

const MAX_TYPED_LINES = 1000;
const scripts = new WeakMap<ShellCall, ShellScript>();

/** Typed text that is not valid Bash is probably meant for another program, so only its valid lines are judged. */
function read({ command, cwd, typed }: ShellCall): ShellScript {
  const whole = readShell(command, { cwd });
  const lines = command.split('\n');
  if (!typed || !whole.unreadable || lines.length > MAX_TYPED_LINES) return whole;
  const readable = lines.map((line) => readShell(line, { cwd })).filter(({ unreadable }) => !unreadable);
  return { commands: readable.flatMap(({ commands }) => commands) };
}

/** Parses a call's command. The result is cached, since both the rules and the checkpoints need it. */
export function scriptOf(call: ShellCall): ShellScript {
  const script = scripts.get(call) ?? read(call);
  scripts.set(call, script);
  return script;
}
