import { Type } from 'typebox';
import { bearerOf } from '../auth/tokens.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Time } from '../schemas/builders.js';

export const sessionRoutes: Routes = (app, { sessions }) => {
  app.route({
    method: 'POST',
    url: '/v1/session',
    config: { access: 'read' },
    schema: {
      operationId: 'signIn',
      summary: 'Exchange a token for a session cookie',
      description:
        "For seven days the cookie stands for the token, on every route. A write with it must come from the server's " +
        'own origin and carry an `X-Oz-Console` header.',
      response: { 201: Described('The cookie is set.', { expires_at: Time }) },
    },
    handler: async (request, reply) => {
      const token = bearerOf(request);
      if (!token) throw new Problem(401, 'A session cannot renew itself. Send a token.');
      const expiresAt = await sessions.open(request, reply, token);
      request.log.info({ by: request.caller.name }, 'signed in to the console');
      reply.code(201);
      return { expires_at: new Date(expiresAt).toISOString() };
    },
  });

  app.route({
    method: 'DELETE',
    url: '/v1/session',
    config: { access: 'public' },
    schema: {
      operationId: 'signOut',
      summary: "End the cookie's session",
      response: {
        204: Type.Null({ description: 'It has ended, or there was none.' }),
        ...problems({ 403: 'The request came from another origin, or has no `X-Oz-Console` header.' }),
      },
    },
    handler: async (request, reply) => {
      await sessions.close(request, reply);
      return reply.code(204).send(null);
    },
  });
};
