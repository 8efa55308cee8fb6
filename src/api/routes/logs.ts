import { Type } from 'typebox';
import { readLog } from '../../runs/logs/log-reader.js';
import type { Chunk } from '../../runs/logs/log-store.js';
import type { Routes } from '../context.js';
import { Problem } from '../problem.js';
import { Strict } from '../schemas/builders.js';
import { abortOnDisconnect, EVENT_STREAM, sendStream, serverSentEvent } from '../streaming.js';
import { ExecutionIdQuery, findExecution, RUN_PROBLEMS, RunParams } from './find-execution.js';

/** Readers who follow one log are given the same chunks, so each is encoded once. */
const encoded = new WeakMap<Chunk, Buffer>();

async function* asEvents(
  chunks: AsyncIterable<Chunk>,
  key: number,
  signal: AbortSignal,
): AsyncIterable<Buffer | string> {
  for await (const chunk of chunks) {
    const event =
      encoded.get(chunk) ??
      Buffer.from(serverSentEvent({ text: chunk.bytes.toString() }, { id: `${key}-${chunk.end}` }));
    encoded.set(chunk, event);
    yield event;
  }
  if (!signal.aborted) yield serverSentEvent({}, { event: 'end' });
}

async function* asText(chunks: AsyncIterable<Chunk>): AsyncIterable<Buffer> {
  for await (const { bytes } of chunks) yield bytes;
}

export const logRoutes: Routes = (app, context) => {
  const { executions, logs, stopping } = context;
  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/logs',
    config: { access: 'read' },
    schema: {
      operationId: 'getLogs',
      summary: "Read a run's log",
      description:
        'Standard output and error together, with secrets masked. With `Accept: text/event-stream`, each event has ' +
        '`{"text"}` as its data, `Last-Event-ID` resumes the same execution, and an `end` event closes the log.',
      params: RunParams,
      querystring: Strict({
        execution_id: ExecutionIdQuery,
        follow: Type.Optional(Type.Boolean({ description: 'Go on until it is finished. The default for events.' })),
        tail: Type.Optional(Type.Integer({ minimum: 0, description: 'Start this many lines from the end.' })),
      }),
      response: {
        200: {
          description: 'The log.',
          content: { 'text/plain': { schema: Type.String() }, [EVENT_STREAM]: { schema: Type.String() } },
        },
        ...RUN_PROBLEMS,
      },
    },
    handler: async ({ params, query, headers }, reply) => {
      let { key } = findExecution(executions, params.run_id, query.execution_id);
      let offset = query.tail === undefined ? 0 : logs.tailOffset(key, query.tail);
      if (headers['last-event-id']) {
        [key = NaN, offset = NaN] = /^(\d+)-(\d+)$/.exec(String(headers['last-event-id']))?.slice(1).map(Number) ?? [];
        if (!executions.ofRun(params.run_id).some((execution) => execution.key === key)) {
          throw Problem.inField('Last-Event-ID', "must be the id of an event from this run's log");
        }
      }
      const events = headers.accept?.includes(EVENT_STREAM) ?? false;
      const signal = abortOnDisconnect(reply, stopping);
      const chunks = readLog(context, key, { offset, follow: query.follow ?? events, signal });
      await sendStream(
        reply,
        events ? EVENT_STREAM : 'text/plain',
        events ? asEvents(chunks, key, signal) : asText(chunks),
        signal,
      );
    },
  });
};
