import { once } from 'node:events';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { Run } from '../../api/schemas/run.js';
import { open, type Query, rethrowReadError } from '../client/api.js';
import { retryWhileUnreachable } from '../client/retry.js';
import { executionQuery, findRun, type RunOptions, runPath } from '../client/runs.js';
import { CommandError } from '../exit.js';
import { PlainStream } from '../render/control-characters.js';
import { COLOURS } from '../render/layout.js';

type Options = RunOptions & { follow?: boolean; tail?: number; raw?: boolean };
type Write = (piece: string | Buffer) => Promise<void>;

/** Waits for a slow reader, which passes the back-pressure on to the server. */
const write: Write = async (piece) => {
  if (!process.stdout.write(piece)) await once(process.stdout, 'drain');
};

/** A log's events from after `id`, up to its end. */
async function* logEvents(run: Run, query: Query, id?: string): AsyncIterable<{ id?: string; text: string }> {
  const headers = { accept: 'text/event-stream', ...(id && { 'last-event-id': id }) };
  const body = await open('GET', runPath(run.run_id, '/logs'), {
    query: { ...executionQuery(run), ...query },
    headers,
  });
  const parsed: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => parsed.push(event) });
  try {
    for await (const piece of body.setEncoding('utf8')) {
      parser.feed(piece as string);
      for (const event of parsed.splice(0)) {
        if (event.event === 'end') return;
        yield { id: event.id, text: (JSON.parse(event.data) as { text: string }).text };
      }
    }
  } catch (error) {
    rethrowReadError(error);
  }
  throw new CommandError('unreachable', 'The log broke off before its end.');
}

async function follow(run: Run, lines: number | undefined, show: Write): Promise<void> {
  // A tail counts from the end, which moves as the log grows. It is safe only if an event id soon marks the position.
  let tail = run.log_bytes > 0 ? lines : undefined;
  let last: string | undefined;
  await retryWhileUnreachable(async (reconnected) => {
    if (tail === 0) {
      for await (const { id } of logEvents(run, { tail: 1, follow: false })) last = id;
      tail = undefined;
    }
    for await (const { id, text } of logEvents(run, { tail }, last)) {
      reconnected();
      last = id;
      await show(text);
    }
  });
}

export async function logs(runArg: string, options: Options): Promise<void> {
  const run = await findRun(runArg, options);
  const filter = options.raw ? undefined : new PlainStream(COLOURS);
  const show: Write = (piece) => write(filter ? filter.push(piece as string) : piece);
  // Ctrl-C must not leave the terminal in one of the log's colours.
  if (COLOURS)
    process.once('SIGINT', () => process.stdout.write(filter?.end() ?? '', () => process.kill(process.pid, 'SIGINT')));
  try {
    if (options.follow) return await follow(run, options.tail, show);
    const body = await open('GET', runPath(run.run_id, '/logs'), {
      query: { ...executionQuery(run), tail: options.tail },
    });
    for await (const piece of filter ? body.setEncoding('utf8') : body) await show(piece as string | Buffer);
  } catch (error) {
    rethrowReadError(error);
  } finally {
    await write(filter?.end() ?? '');
  }
}
