import { type Static, Type } from 'typebox';
import { VERDICTS } from '../../runs/store/execution.js';
import type { Routes } from '../context.js';
import { Described, Nullable, OneOf, Strict } from '../schemas/builders.js';
import { findExecution, RUN_PROBLEMS } from './find-execution.js';

const Counts = Type.Unsafe<Record<string, number>>({
  type: 'object',
  additionalProperties: { type: 'integer' },
  description:
    'Always `passes`, `failures`, `waivers` and `refusals`; and, once there are any, `checkpoints`, `restores`, ' +
    '`migrations`, `allowed_commands` and `blocks.RULE`.',
});

const TelemetryView = Described('Overall and daily counts outlive the runs that they count.', {
  overall: Counts,
  days: Type.Array(Type.Object({ day: Type.String({ format: 'date' }), counts: Counts }), {
    description: 'In UTC, oldest first.',
  }),
  runs: Type.Array(
    Type.Object({ run_id: Type.String(), title: Type.String(), verdict: Nullable(OneOf(VERDICTS)), counts: Counts }),
    { description: 'The newest runs that have counts, or the one asked for.' },
  ),
});
export type TelemetryView = Static<typeof TelemetryView>;

export const telemetryRoutes: Routes = (app, { executions, telemetry }) => {
  app.route({
    method: 'GET',
    url: '/v1/telemetry',
    config: { access: 'read' },
    schema: {
      operationId: 'telemetry',
      summary: 'Count passes, failures, waivers and blocks',
      querystring: Strict({
        run_id: Type.Optional(Type.String()),
        days: Type.Optional(Type.Integer({ minimum: 1, maximum: 366, default: 30 })),
        limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000, default: 50, description: 'How many runs.' })),
      }),
      response: { 200: TelemetryView, ...RUN_PROBLEMS },
    },
    handler: ({ query: { run_id, days = 30, limit = 50 } }) => ({
      overall: telemetry.overall(),
      days: telemetry.byDay(days),
      runs: (run_id === undefined ? telemetry.recentRuns(limit) : [run_id]).map((id) => {
        const { title, verdict } = findExecution(executions, id);
        return { run_id: id, title, verdict, counts: telemetry.ofRun(id) };
      }),
    }),
  });
};
