import type { ToolCall } from '../gate/hook-events.js';
import { API_CLIENTS } from './api-writes.js';
import { DATABASE_CLIENTS, DATABASE_TOOLS } from './databases.js';
import { DELETERS } from './deletes.js';
import { DESTROYERS, destroyerOf } from './destructive.js';
import { MANAGERS } from './installs.js';
import { PLATFORMS } from './platforms.js';
import { BUILDERS, REWRITERS } from './project-writes.js';
import { among } from './shell/options.js';
import { readShell, type ShellScript } from './shell/reader.js';
import { WRAPPERS } from './shell/wrappers.js';
import { OTHER_WRITERS, OVERWRITERS } from './writes.js';

export type ShellCall = ToolCall & { kind: 'shell' };

const MAX_TYPED_LINES = 1000;
const scripts = new WeakMap<ShellCall, ShellScript>();

const TABLES = [
  WRAPPERS,
  DELETERS,
  DATABASE_TOOLS,
  MANAGERS,
  API_CLIENTS,
  OVERWRITERS,
  OTHER_WRITERS,
  REWRITERS,
  BUILDERS,
];

const isListed = (program: string): boolean =>
  TABLES.some((table) => table.has(program)) ||
  DESTROYERS.has(destroyerOf(program)) ||
  among(PLATFORMS, program) ||
  among(DATABASE_CLIENTS, program);

/** Typed text that is not valid Bash is probably meant for another program, so only its valid lines are judged. */
function read({ command, cwd, typed }: ShellCall): ShellScript {
  const whole = readShell(command, { cwd, isListed });
  const lines = command.split('\n');
  if (!typed || !whole.unreadable || lines.length > MAX_TYPED_LINES) return whole;
  const readable = lines.map((line) => readShell(line, { cwd, isListed })).filter(({ unreadable }) => !unreadable);
  return { commands: readable.flatMap(({ commands }) => commands) };
}

/** Parses a call's command. The result is cached, since both the rules and the checkpoints need it. */
export function scriptOf(call: ShellCall): ShellScript {
  const script = scripts.get(call) ?? read(call);
  scripts.set(call, script);
  return script;
}
