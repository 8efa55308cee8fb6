import { pipeline } from 'node:stream/promises';
import split from 'split2';
import type { Engine } from '../../engine/engine.js';
import { shellCommand } from '../../runs/sandboxes/script.js';

const RELAY = shellCommand('gate/relay.sh');
export const LARGEST_REQUEST = 8 * 2 ** 20;
/** In bytes. Even when escaped, that is well under the 64 KiB that a pipe takes without a reader. */
export const LONGEST_ANSWER = 24_000;
const AT_ONCE = 64;

export interface HookRequest {
  /** Identifies the request. A hook that asks again after a restart uses the same name. */
  name: string;
  /** `claude`, `codex`, `warp`, `document` or `environment`. */
  kind: string;
  argument: string;
  parentRunId: string;
  body: Buffer;
}

/** The hook's exit status, and what it prints: on standard output for 0, and otherwise on standard error. */
export interface Answer {
  status: number;
  text: string;
}

function readRequest(line: string): HookRequest | undefined {
  const space = line.indexOf(' ');
  const name = line.slice(0, Math.max(space, 0));
  if (!/^r\.[\w.-]{1,80}$/.test(name)) return undefined;
  let body = Buffer.from(line.slice(space + 1), 'base64');
  const [kind = '', argument = '', parentRunId = ''] = [0, 1, 2].map(() => {
    const end = body.indexOf(0);
    const field = body.toString('utf8', 0, Math.min(Math.max(end, 0), 256));
    body = body.subarray(end + 1);
    return field;
  });
  return { name, kind, argument, parentRunId, body };
}

function answerLine(name: string, { status, text }: Answer): string {
  const kept = Buffer.from(text.replaceAll('\0', '')).toString('utf8', 0, LONGEST_ANSWER);
  return `${name} ${status} ${kept.replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n`;
}

export interface RelayOptions {
  answer: (request: HookRequest) => Promise<Answer>;
  /** How often a hook that is kept waiting is told that the runtime is alive. */
  heartbeat: number;
  signal: AbortSignal;
}

/**
 * Answers a sandbox's hooks over one exec, until that or the signal ends. Nothing listens in the sandbox and no
 * token enters it. If an answer fails, so does the relay, and the next one is given the request again.
 */
export async function serveRelay(
  engine: Engine,
  sandbox: string,
  { answer, heartbeat, signal }: RelayOptions,
): Promise<void> {
  const channel = await engine.sandboxes.exec(sandbox, RELAY);
  const waiting = new Set<string>();
  const timer = setInterval(() => waiting.forEach((name) => channel.input.write(`${name} wait\n`)), heartbeat);
  const lines = split({ maxLength: LARGEST_REQUEST * 1.5 });
  lines.on('data', (line: string) => {
    const request = readRequest(line);
    if (!request || waiting.has(request.name)) return;
    waiting.add(request.name);
    const answered =
      waiting.size > AT_ONCE
        ? Promise.resolve({ status: 2, text: 'Too many hooks are waiting. Try again.' })
        : answer(request);
    answered.then(
      (given) => waiting.delete(request.name) && channel.input.write(answerLine(request.name, given)),
      (error: unknown) => lines.destroy(error as Error),
    );
  });
  try {
    await pipeline(channel.output, lines, { signal });
  } finally {
    clearInterval(timer);
    channel.close();
  }
}
