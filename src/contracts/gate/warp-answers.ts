import type { HookEvent } from './hook-events.js';
import { type Answer, LONGEST_ANSWER } from './relay.js';

/** Warp skips a hook whose timeout is over ten minutes, so an answer must come a little before that. */
export const WARP_HOOK_TIMEOUT_MS = 570_000;

function fieldsOf(refused: boolean, text: string, event: HookEvent | undefined): object {
  if (event?.is === 'session_start') return { additional_context: text };
  if (event?.is === 'stop') return refused ? { followup_message: text } : {};
  if (refused) return { permission: 'deny', agent_message: text };
  // Warp denies a tool call if the answer has no permission.
  return event?.is === 'before_tool' ? { permission: 'allow' } : {};
}

/** An answer as Warp's built-in agent reads it: exit 0, with JSON on standard output. */
export function inWarpFormat({ status, text }: Answer, event: HookEvent | undefined): Answer {
  // The relay cuts a long answer short, which would break the JSON.
  const bytes = Buffer.from(text);
  for (let length = bytes.length; ; length = Math.floor(length * 0.9)) {
    const json = JSON.stringify(fieldsOf(status !== 0, bytes.toString('utf8', 0, length), event));
    if (Buffer.byteLength(json) <= LONGEST_ANSWER) return { status: 0, text: json };
  }
}
