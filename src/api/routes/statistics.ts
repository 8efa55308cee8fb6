import { type Static, Type } from 'typebox';
import { RANGES, statisticsOf } from '../../runs/store/statistics.js';
import { type Routes, STRICT } from '../context.js';
import { problems } from '../problem.js';
import { Nullable, OneOf } from '../schemas/run.js';

const summary = {
  outcomes: Type.Object(
    { completed: Type.Integer(), failed: Type.Integer(), cancelled: Type.Integer(), timed_out: Type.Integer() },
    { description: 'Executions that ended.' },
  ),
  starts: Type.Integer({ description: 'Agents that started.' }),
  start_p50_ms: Nullable(Type.Integer(), 'The median time from dispatch to start, queue included, to about 5%.'),
  start_p95_ms: Nullable(Type.Integer(), 'Its 95th percentile. Both are null with no starts.'),
};

const Statistics = Type.Object(
  {
    range: OneOf(RANGES),
    bucket_seconds: Type.Integer(),
    total: Type.Object(summary),
    buckets: Type.Array(Type.Object({ at: Type.String({ format: 'date-time' }), ...summary }), {
      description: 'Oldest first, each from its `at`. The last is still filling.',
    }),
  },
  { description: 'The range, as a whole and bucket by bucket.' },
);
export type Statistics = Static<typeof Statistics>;

export const statisticsRoutes: Routes = (app, { db }, done) => {
  app.get(
    '/v1/statistics',
    {
      config: { access: 'read' },
      schema: {
        operationId: 'statistics',
        tags: ['Server'],
        summary: 'Show outcomes and start latency over time',
        description: 'An execution stays counted after retention has removed it.',
        querystring: Type.Object({ range: Type.Optional(OneOf(RANGES, 'How far back. By default, `24h`.')) }, STRICT),
        response: { 200: Statistics, ...problems({ 400: 'A parameter is not valid.' }) },
      },
    },
    ({ query: { range = '24h' } }) => {
      const { width, total, buckets } = statisticsOf(db, range);
      return {
        range,
        bucket_seconds: width / 1000,
        total,
        buckets: buckets.map((bucket) => ({ ...bucket, at: new Date(bucket.at).toISOString() })),
      };
    },
  );
  done();
};
