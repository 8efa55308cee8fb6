import type { ToolCall } from '../gate/hook-events.js';
import { simpleCommands } from '../shell.js';

const REMOVES = /^(rm|shred|unlink|mv|truncate|dd)$/;
const DISCARDS = /^(reset|clean|checkout|restore|stash|rebase|rm)$/;

/** A few words on why a tool call puts the workspace's files at risk, if it does. They quote none of its arguments. */
export function riskOf(call: ToolCall): string | undefined {
  if (call.kind === 'edit') return /^delete$/i.test(call.tool) ? 'an edit that deletes a file' : undefined;
  if (call.kind !== 'shell') return undefined;
  for (const { words } of simpleCommands(call.command).commands) {
    const [program = '', verb = ''] = words;
    if (REMOVES.test(program)) return program;
    if (program === 'git' && DISCARDS.test(verb)) return `git ${verb}`;
  }
  return undefined;
}
