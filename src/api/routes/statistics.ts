import { type Static, Type } from 'typebox';
import { RANGES, statisticsOf } from '../../runs/store/statistics.js';
import type { Routes } from '../context.js';
import { problems } from '../problem.js';
import { Described, Nullable, OneOf, Strict, Time } from '../schemas/builders.js';

const summary = {
  outcomes: Described('Executions that ended.', {
    completed: Type.Integer(),
    failed: Type.Integer(),
    cancelled: Type.Integer(),
    timed_out: Type.Integer(),
  }),
  starts: Type.Integer({ description: 'Agents that started.' }),
  start_p50_ms: Nullable(Type.Integer(), 'The median time from dispatch to start, queue included, to about 5%.'),
  start_p95_ms: Nullable(Type.Integer(), 'Its 95th percentile. Both are null with no starts.'),
};

const Statistics = Described('The range, as a whole and bucket by bucket.', {
  range: OneOf(RANGES),
  bucket_seconds: Type.Integer(),
  total: Type.Object(summary),
  buckets: Type.Array(Type.Object({ at: Time, ...summary }), {
    description: 'Oldest first, each from its `at`. The last is still filling.',
  }),
});
export type Statistics = Static<typeof Statistics>;

export const statisticsRoutes: Routes = (app, { db }) => {
  app.route({
    method: 'GET',
    url: '/v1/statistics',
    config: { access: 'read' },
    schema: {
      operationId: 'statistics',
      summary: 'Show outcomes and start latency over time',
      description: 'An execution stays counted after retention has removed it.',
      querystring: Strict({ range: Type.Optional(OneOf(RANGES, 'How far back. By default, `24h`.')) }),
      response: { 200: Statistics, ...problems({ 400: 'A parameter is not valid.' }) },
    },
    handler: ({ query: { range = '24h' } }) => {
      const { width, total, buckets } = statisticsOf(db, range);
      return {
        range,
        bucket_seconds: width / 1000,
        total,
        buckets: buckets.map((bucket) => ({ ...bucket, at: new Date(bucket.at).toISOString() })),
      };
    },
  });
};
