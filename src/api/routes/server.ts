import { type Static, Type } from 'typebox';
import { SCOPES } from '../../config/schema.js';
import { VERSION } from '../../config/version.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Nullable, OneOf } from '../schemas/run.js';

const Ok = Type.Object({ status: OneOf(['ok']) }, { description: 'It is.' });

const Status = Type.Object(
  {
    version: Type.String(),
    caller: Type.Object({ name: Type.String(), scope: OneOf(SCOPES) }, { description: 'The token that asked.' }),
    engine: Type.Object({
      name: Type.String(),
      up: Type.Boolean(),
      description: Nullable(Type.String()),
      warnings: Type.Array(Type.String()),
    }),
    obstacles: Type.Array(Type.String(), { description: 'Why nothing can be launched. Empty when ready.' }),
    draining: Type.Boolean(),
    capacity: Nullable(Type.Integer(), 'How many agents may run at once. Null until the engine has been reached.'),
    queued: Type.Integer(),
    starting: Type.Integer(),
    running: Type.Integer(),
    reporting: Type.Integer({ description: 'Ended, with the report to Warp or the last of the log still owed.' }),
    finished: Type.Integer(),
    standbys: Type.Integer(),
    strays: Type.Array(Type.String(), { description: 'Launched sandboxes that the database does not know.' }),
  },
  { description: "The server's state." },
);
export type Status = Static<typeof Status>;

export const serverRoutes: Routes = (app, { engineHealth, executions, ledger, queue, settings, standbys }, done) => {
  const status = (caller: Status['caller']): Status => ({
    version: VERSION,
    caller,
    engine: {
      name: settings.engine,
      up: !!engineHealth.facts,
      description: engineHealth.facts?.description ?? null,
      warnings: engineHealth.facts?.warnings ?? [],
    },
    obstacles: queue.obstacles(),
    draining: queue.draining,
    capacity: queue.capacity ?? null,
    queued: executions.count('queued'),
    starting: executions.count('starting'),
    running: executions.count('running'),
    reporting: executions.count('reporting'),
    finished: executions.count('finished'),
    standbys: standbys.count,
    strays: [...ledger.strays.keys()],
  });
  const tags = ['Server'];

  app.get(
    '/healthz',
    {
      config: { access: 'public' },
      schema: { operationId: 'health', tags, summary: 'Is the server alive?', response: { 200: Ok } },
    },
    () => ({ status: 'ok' as const }),
  );

  app.get(
    '/readyz',
    {
      config: { access: 'public' },
      schema: {
        operationId: 'readiness',
        tags,
        summary: 'Can the server launch agents?',
        description: 'Dispatches are accepted either way.',
        response: {
          200: Ok,
          ...problems({
            503: 'The engine is down, its firewall rule is not in place, or the disk is low; `detail` says which.',
          }),
        },
      },
    },
    () => {
      const obstacles = queue.obstacles();
      if (obstacles.length > 0) throw new Problem(503, obstacles.join(' '));
      return { status: 'ok' as const };
    },
  );

  app.get(
    '/v1/status',
    {
      config: { access: 'read' },
      schema: { operationId: 'status', tags, summary: "Show the server's state", response: { 200: Status } },
    },
    ({ caller }) => status(caller),
  );

  for (const [method, operationId, summary] of [
    ['PUT', 'drain', 'Stop launching; dispatches still queue'],
    ['DELETE', 'resume', 'Launch again after a drain'],
  ] as const) {
    app.route({
      method,
      url: '/v1/drain',
      schema: { operationId, tags, summary, response: { 200: Status } },
      handler: async ({ caller, log }) => {
        await queue.setDraining(method === 'PUT', caller.name);
        log.info({ by: caller.name }, operationId);
        return status(caller);
      },
    });
  }
  done();
};
