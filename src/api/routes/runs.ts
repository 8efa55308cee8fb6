import { Type } from 'typebox';
import { steadyNow } from '../../async/timers.js';
import { Notifier } from '../../async/notifier.js';
import { parseDuration } from '../../config/quantities.js';
import { type Execution, OUTCOMES, STATES, VERDICTS } from '../../runs/store/execution.js';
import type { Context, Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Nullable, OneOf, Shared, Strict } from '../schemas/builders.js';
import { Run, runViews } from '../schemas/run.js';
import { abortOnDisconnect } from '../streaming.js';
import { ExecutionIdQuery, findExecution, OneExecutionQuery, RUN_PROBLEMS, RunParams } from './find-execution.js';

const { Optional } = Type;
const LONGEST_WAIT_MS = 3_600_000;

const ListQuery = Strict({
  state: Optional(OneOf(STATES)),
  outcome: Optional(OneOf(OUTCOMES)),
  verdict: Optional(OneOf(VERDICTS)),
  worker_id: Optional(Type.String()),
  owner: Optional(Type.String({ description: 'Such as `team:7`.' })),
  q: Optional(
    Type.String({
      maxLength: 256,
      pattern: '^[^\\x00]*$',
      description: "The start of a run's id, or any part of its title.",
    }),
  ),
  since: Optional(
    Type.String({ description: 'Queued since this RFC 3339 time, or within this duration, such as `2h`.' }),
  ),
  limit: Optional(Type.Integer({ minimum: 1, maximum: 1000, default: 50 })),
  cursor: Optional(Type.String({ description: 'The `next_cursor` of the page before.' })),
});

function readSince(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const ago = parseDuration(text);
  if (ago !== undefined) return Date.now() - ago;
  // A + that was not escaped in the URL arrives as a space.
  const time = text.trim().replace(/ (\d\d:\d\d)$/, '+$1');
  const at = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/i.test(time) ? Date.parse(time) : NaN;
  if (Number.isNaN(at))
    throw Problem.inField('since', 'must be a time such as 2027-01-02T09:00:00Z, or a duration such as 2h');
  return at;
}

function readCursor(text: string | undefined): number | undefined {
  if (!text) return undefined;
  if (!/^\d{1,15}$/.test(text)) throw Problem.inField('cursor', 'must be the next_cursor of an earlier page');
  return Number(text);
}

function readWait(text = '0'): number {
  const wait = parseDuration(text);
  if (wait === undefined || wait > LONGEST_WAIT_MS)
    throw Problem.inField('wait', 'must be a duration such as 30s, of at most 1h');
  return wait;
}

const isSettled = ({ state, verdict }: Execution): boolean => state === 'finished' && verdict !== 'pending';

/** Waits until an execution is finished and has its verdict, or until the time is up or the signal aborts. */
async function untilSettled(
  { events, executions }: Context,
  key: number,
  wait: number,
  signal: AbortSignal,
): Promise<void> {
  const notifier = new Notifier();
  const unsubscribe = events.subscribe(notifier.notify, key);
  signal.addEventListener('abort', notifier.notify);
  const end = steadyNow() + wait;
  try {
    while (!signal.aborted && steadyNow() < end && !isSettled(executions.get(key)))
      await notifier.wait(end - steadyNow());
  } finally {
    unsubscribe();
  }
}

export const runRoutes: Routes = (app, context) => {
  const { executions, history, prompts, secretStore, stopping } = context;
  app.route({
    method: 'GET',
    url: '/v1/runs',
    config: { access: 'read' },
    schema: {
      operationId: 'listRuns',
      summary: 'List runs, newest first',
      description: 'Each run appears once, as its latest execution.',
      querystring: ListQuery,
      response: {
        200: Described('A page.', { runs: Type.Array(Shared(Run)), next_cursor: Nullable(Type.String()) }),
        ...problems({ 400: 'A parameter is not valid.' }),
      },
    },
    handler: ({ query: { since, cursor, limit = 50, ...filter } }) => {
      const found = history.runs({ ...filter, since: readSince(since), before: readCursor(cursor), limit: limit + 1 });
      const page = found.slice(0, limit);
      return { runs: runViews(page, context), next_cursor: found.length > limit ? String(page.at(-1)?.key) : null };
    },
  });

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id',
    config: { access: 'read' },
    schema: {
      operationId: 'getRun',
      summary: 'Show a run',
      params: RunParams,
      querystring: Strict({
        execution_id: ExecutionIdQuery,
        wait: Optional(
          Type.String({
            description: 'Holds the reply until it is finished and its verdict is settled, for up to this duration.',
          }),
        ),
      }),
      response: {
        200: Described('The execution, finished or not.', {
          ...Run.properties,
          executions: Type.Array(Shared(Run), { description: 'All of them, oldest first.' }),
          children: Type.Array(Type.String(), { description: 'The ids of the runs that this one started.' }),
        }),
        ...RUN_PROBLEMS,
      },
    },
    handler: async ({ params, query }, reply) => {
      const wait = readWait(query.wait);
      const { key } = findExecution(executions, params.run_id, query.execution_id);
      if (wait > 0) await untilSettled(context, key, wait, abortOnDisconnect(reply, stopping));
      const all = executions.ofRun(params.run_id);
      const views = runViews(all, context);
      const chosen = views[all.findIndex((execution) => execution.key === key)];
      if (!chosen) throw new Problem(404, 'Retention has removed the execution.');
      return { ...chosen, executions: views, children: history.childrenOf(params.run_id) };
    },
  });

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/prompt',
    config: { access: 'read' },
    schema: {
      operationId: 'getPrompt',
      summary: "Show a run's prompt",
      params: RunParams,
      querystring: OneExecutionQuery,
      response: { 200: Described('With secrets masked.', { prompt: Type.String() }), ...RUN_PROBLEMS },
    },
    handler: ({ params, query }) => {
      const execution = findExecution(executions, params.run_id, query.execution_id);
      return { prompt: prompts.find(execution.key) ?? secretStore.embeddedPrompt(execution) };
    },
  });
};
