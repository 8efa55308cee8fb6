import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import fastifyStatic from '@fastify/static';
import type { FastifyPluginAsync } from 'fastify';
import { Problem } from '../problem.js';

const BUILT = new URL('../../console/', import.meta.url);

/** The addresses at which the browser app is served. Its own table of pages is in console/app.tsx. */
const PAGES = [
  '/',
  '/runs',
  '/runs/*',
  '/library',
  '/library/*',
  '/prebuilds',
  '/prebuilds/',
  '/telemetry',
  '/telemetry/',
];

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  'x-frame-options': 'DENY',
  'referrer-policy': 'same-origin',
};

/** The browser reads other runtimes' share links itself, so this page alone may fetch them, and only them. */
const IMPORT_PAGES = ['/library/import', '/library/import/'];
const IMPORT_HEADERS = {
  ...HEADERS,
  'content-security-policy': HEADERS['content-security-policy'].replace(
    "connect-src 'self'",
    '$& http://*:*/s/ https://*:*/s/',
  ),
};

/** The console's files. They hold no data, so they need no token. */
export const consoleRoutes: FastifyPluginAsync = async (app) => {
  const open = { config: { access: 'public' }, schema: { hide: true } } as const;
  await app.register(fastifyStatic, { serve: false, root: fileURLToPath(BUILT), suppressWarning: true });

  // An asset's name holds a hash of its content.
  app.get<{ Params: { name: string } }>('/assets/:name(^[\\w-]+\\.\\w+$)', open, ({ params }, reply) =>
    reply.headers(HEADERS).sendFile(`assets/${params.name}`, { maxAge: '1y', immutable: true }),
  );

  for (const path of [...PAGES, ...IMPORT_PAGES]) {
    const headers = IMPORT_PAGES.includes(path) ? IMPORT_HEADERS : HEADERS;
    app.get(path, open, async (_request, reply) => {
      const page = await readFile(new URL('index.html', BUILT)).catch(() => {
        throw new Problem(404, 'The console has not been built. Run `npm run build`.');
      });
      return reply.headers(headers).type('text/html; charset=utf-8').send(page);
    });
  }
};
