import { Type } from 'typebox';
import { Notifier } from '../../async/notifier.js';
import type { EventLog } from '../../runs/store/event-log.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Shared, Strict } from '../schemas/builders.js';
import { Event, eventView } from '../schemas/run.js';
import { abortOnDisconnect, EVENT_STREAM, sendStream, serverSentEvent } from '../streaming.js';
import { AllExecutionsQuery, findExecution, RUN_PROBLEMS, RunParams } from './find-execution.js';

/** Reads from the database at the client's pace, so nothing piles up behind a slow one. */
async function* followEvents(events: EventLog, after: number, signal: AbortSignal): AsyncIterable<string> {
  const notifier = new Notifier();
  const unsubscribe = events.subscribe(notifier.notify);
  signal.addEventListener('abort', notifier.notify);
  try {
    // An id with no data gives a client its place even if the stream breaks before any event.
    yield `id: ${after}\n\n`;
    for (let last = after; !signal.aborted;) {
      const batch = events.after(last, 200);
      last = batch.at(-1)?.id ?? last;
      if (batch.length > 0) yield batch.map((event) => serverSentEvent(eventView(event), { id: event.id })).join('');
      else await notifier.wait();
    }
  } finally {
    unsubscribe();
  }
}

export const eventRoutes: Routes = (app, { events, executions, stopping }) => {
  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/events',
    config: { access: 'read' },
    schema: {
      operationId: 'getRunEvents',
      summary: "Show a run's timeline",
      params: RunParams,
      querystring: AllExecutionsQuery,
      response: { 200: Described('Oldest first.', { events: Type.Array(Shared(Event)) }), ...RUN_PROBLEMS },
    },
    handler: ({ params, query }) => {
      const { key } = findExecution(executions, params.run_id, query.execution_id);
      const all = events.ofRun(params.run_id);
      return { events: all.filter((event) => query.execution_id === undefined || event.key === key).map(eventView) };
    },
  });

  app.route({
    method: 'GET',
    url: '/v1/events',
    config: { access: 'read' },
    schema: {
      operationId: 'followEvents',
      summary: 'Follow the events of all runs',
      description:
        'Server-sent events, each with an Event as its data. They start now, or after `Last-Event-ID` or `after`.',
      querystring: Strict({ after: Type.Optional(Type.Integer({ minimum: 0, description: "An event's id." })) }),
      response: {
        200: { description: 'A stream with no end.', content: { [EVENT_STREAM]: { schema: Type.String() } } },
        ...problems({ 400: 'A parameter is not valid.' }),
      },
    },
    handler: async ({ query, headers }, reply) => {
      const newest = events.lastId();
      const after = Number(headers['last-event-id'] ?? query.after ?? newest);
      if (!Number.isInteger(after)) throw Problem.inField('Last-Event-ID', "must be an event's id");
      const signal = abortOnDisconnect(reply, stopping);
      // An id above the newest event's belongs to a database that has since been restored.
      await sendStream(reply, EVENT_STREAM, followEvents(events, Math.min(after, newest), signal), signal);
    },
  });
};
