import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import type { FastifyInstance } from 'fastify';
import { VERSION } from '../config/version.js';
import { problems } from './problem.js';

/** Builds the spec from the routes registered after this, and serves it with its reference page. */
export async function describeRoutes(app: FastifyInstance): Promise<void> {
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'oz-runtime', version: VERSION, description: "Runs Warp's Oz agents on your own machines." },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    },
    refResolver: { buildLocalReference: (schema) => schema.$id as string },
    transform: ({ schema, url, route }) => {
      const access = route.config?.access ?? 'admin';
      if (access === 'public') return { url, schema: { ...schema, security: [] } };
      const refusals = problems({
        401: 'The token is missing or unknown.',
        403: `The token does not grant \`${access}\`.`,
      });
      return {
        url,
        schema: { ...schema, security: [{ token: [] }], response: { ...(schema.response as object), ...refusals } },
      };
    },
  });

  await app.register(async (open) => {
    open.addHook('onRoute', (route) => {
      route.config = { ...route.config, access: 'public' };
    });
    await open.register(swaggerUi, {
      routePrefix: '/docs',
      // The library's own policy allows outside hosts, and breaks the page over plain HTTP.
      staticCSP:
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none'; object-src 'none'; frame-ancestors 'none'",
      theme: { title: 'oz-runtime API' },
      uiConfig: { layout: 'BaseLayout' },
    });
    open.get('/openapi.yaml', { schema: { hide: true } }, (_request, reply) =>
      reply.type('application/yaml').send(app.swagger({ yaml: true })),
    );
  });
}
