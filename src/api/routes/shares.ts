import { Type } from 'typebox';
import { type Bundle, exportBundle } from '../../contracts/library/bundle.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Strict } from '../schemas/builders.js';
import { shareView, ShareView } from '../schemas/library.js';
import { gonePage, SHARE_HEADERS, sharePage } from '../share-page.js';
import { bodyIsOptional } from '../validation.js';
const Id = Type.Object({ id: Type.String() });
const Chosen = Type.Optional(
  Type.Array(Type.String({ description: 'A name, for its latest version, or `name@2`.' }), { maxItems: 500 }),
);
const GONE = 'There is no such share. It may have been revoked.';

export const shareRoutes: Routes = (app, { presets, publicUrl, shares }) => {
  app.route({
    method: 'POST',
    url: '/v1/shares',
    preValidation: bodyIsOptional,
    schema: {
      operationId: 'share',
      summary: 'Share presets by a link',
      description: 'Stores a copy of the chosen presets and the verifiers that they name, or of the whole library.',
      body: Strict({ contracts: Chosen, verifiers: Chosen }),
      response: {
        201: { ...ShareView, description: 'The share.' } as typeof ShareView,
        ...problems({ 400: 'A chosen preset is missing.', 409: 'There is nothing to share, or a limit is reached.' }),
      },
    },
    handler: async ({ body, caller }, reply) => {
      const bundle = exportBundle(presets, body);
      if (bundle.contracts.length + bundle.verifiers.length === 0)
        throw new Problem(409, 'There is nothing to share. Save or choose a preset first.');
      return reply.code(201).send(shareView(await shares.add(bundle, caller.name), publicUrl()));
    },
  });

  app.route({
    method: 'GET',
    url: '/v1/shares',
    config: { access: 'read' },
    schema: {
      operationId: 'listShares',
      summary: 'List the shares',
      response: { 200: Described('Newest first.', { shares: Type.Array(ShareView) }) },
    },
    handler: () => ({ shares: shares.list().map((share) => shareView(share, publicUrl())) }),
  });

  app.route({
    method: 'DELETE',
    url: '/v1/shares/:id',
    schema: {
      operationId: 'revokeShare',
      summary: 'Revoke a share',
      params: Id,
      response: { 204: Type.Null({ description: 'The link no longer works.' }), ...problems({ 404: GONE }) },
    },
    handler: async ({ params }, reply) => {
      if (!(await shares.revoke(params.id))) throw new Problem(404, GONE, 'id');
      return reply.code(204).send(null);
    },
  });

  for (const path of ['/s/:id', '/s/:id/']) {
    app.route({
      method: 'GET',
      url: path,
      config: { access: 'public' },
      exposeHeadRoute: true,
      schema: {
        hide: path.endsWith('/'),
        operationId: 'readShare',
        summary: 'Read a share',
        description: 'The bundle, or a page that shows it to a client that accepts HTML. A trailing slash is ignored.',
        params: Id,
        // Not strict: chat and mail programs add to the links that they carry.
        querystring: Type.Object({ format: Type.Optional(Type.Enum(['json', 'html'])) }),
        response: { 200: Type.Unsafe<unknown>({ $ref: 'Bundle#' }), ...problems({ 404: GONE }) },
      },
      handler: ({ params: { id }, query: { format }, headers: { accept = '' } }, reply) => {
        const json = shares.read(id);
        reply.headers(SHARE_HEADERS);
        if (format ? format === 'json' : !accept.includes('text/html')) {
          if (json === undefined) throw new Problem(404, GONE, 'id');
          return reply.type('application/json; charset=utf-8').send(json);
        }
        reply.type('text/html; charset=utf-8').statusCode = json === undefined ? 404 : 200;
        return reply.send(
          json === undefined ? gonePage(GONE) : sharePage(JSON.parse(json) as Bundle, new URL(`/s/${id}`, publicUrl())),
        );
      },
    });
  }
};
