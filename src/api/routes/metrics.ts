import { Type } from 'typebox';
import type { Routes } from '../context.js';

export const metricsRoutes: Routes = (app, { metrics }) => {
  app.route({
    method: 'GET',
    url: '/metrics',
    config: { access: 'metrics' },
    schema: {
      operationId: 'metrics',
      summary: 'Metrics for Prometheus',
      response: { 200: { description: 'The text format.', content: { 'text/plain': { schema: Type.String() } } } },
    },
    handler: async (_request, reply) =>
      reply.type('text/plain; version=0.0.4; charset=utf-8').send(await metrics.text()),
  });
};
