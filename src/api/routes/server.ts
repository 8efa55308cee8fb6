import { type Static, Type } from 'typebox';
import { SCOPES } from '../../config/schema.js';
import { VERSION } from '../../config/version.js';
import { PRESET_FAULT_ADVICE, presetFaults } from '../../contracts/setting-faults.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Nullable, OneOf } from '../schemas/builders.js';

const Ok = Described('It is.', { status: OneOf(['ok']) });

const Status = Described("The server's state.", {
  version: Type.String(),
  caller: Described('The token that asked.', { name: Type.String(), scope: OneOf(SCOPES) }),
  engine: Type.Object({
    name: Type.String(),
    up: Type.Boolean(),
    description: Nullable(Type.String()),
    warnings: Type.Array(Type.String()),
  }),
  obstacles: Type.Array(Type.String(), { description: 'Why nothing can be launched. Empty when ready.' }),
  preset_faults: Type.Array(Type.String(), {
    description:
      'Settings whose preset is missing or unusable, so that their dispatches are refused. Empty when ready.',
  }),
  draining: Type.Boolean(),
  capacity: Nullable(Type.Integer(), 'How many agents may run at once. Null until the engine has been reached.'),
  queued: Type.Integer(),
  starting: Type.Integer(),
  running: Type.Integer(),
  reporting: Type.Integer({ description: 'Ended, with the report to Warp or the last of the log still owed.' }),
  finished: Type.Integer(),
  standbys: Type.Integer(),
  strays: Type.Array(Type.String(), { description: 'Launched sandboxes that the database does not know.' }),
});
export type Status = Static<typeof Status>;

export const serverRoutes: Routes = (app, { engineHealth, executions, ledger, presets, queue, settings, standbys }) => {
  const status = (caller: Status['caller']): Status => ({
    version: VERSION,
    caller,
    engine: {
      name: settings.engine,
      up: !!engineHealth.facts,
      description: engineHealth.facts?.description ?? null,
      warnings: engineHealth.facts?.warnings.map((warning) => warning.join(' ')) ?? [],
    },
    obstacles: queue.obstacles(),
    preset_faults: presetFaults(settings, presets),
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

  app.route({
    method: 'GET',
    url: '/healthz',
    config: { access: 'public' },
    schema: { operationId: 'health', summary: 'Is the server alive?', response: { 200: Ok } },
    handler: () => ({ status: 'ok' as const }),
  });

  app.route({
    method: 'GET',
    url: '/readyz',
    config: { access: 'public' },
    schema: {
      operationId: 'readiness',
      summary: 'Can the server launch agents?',
      description: 'Dispatches are accepted either way, unless they need a preset that is missing.',
      response: {
        200: Ok,
        ...problems({
          503: 'The engine is down, its firewall rule is not in place, the disk is low, or a setting names a missing preset; `detail` says which.',
        }),
      },
    },
    handler: () => {
      const faults = presetFaults(settings, presets);
      const causes = [...queue.obstacles(), ...faults, ...(faults.length > 0 ? [PRESET_FAULT_ADVICE] : [])];
      if (causes.length > 0) throw new Problem(503, causes.join(' '));
      return { status: 'ok' as const };
    },
  });

  app.route({
    method: 'GET',
    url: '/v1/status',
    config: { access: 'read' },
    schema: { operationId: 'status', summary: "Show the server's state", response: { 200: Status } },
    handler: ({ caller }) => status(caller),
  });

  for (const [method, operationId, summary] of [
    ['PUT', 'drain', 'Stop launching; dispatches still queue'],
    ['DELETE', 'resume', 'Launch again after a drain'],
  ] as const) {
    app.route({
      method,
      url: '/v1/drain',
      schema: { operationId, summary, response: { 200: Status } },
      handler: async ({ caller, log }) => {
        await queue.setDraining(method === 'PUT', caller.name);
        log.info({ by: caller.name }, operationId);
        return status(caller);
      },
    });
  }
};
