import { readFile } from 'node:fs/promises';
import { Type } from 'typebox';
import { exportBundle } from '../../contracts/library/bundle.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Strict } from '../schemas/builders.js';
import { importView, ImportView } from '../schemas/library.js';
import { exceptBody } from './presets.js';

const EXAMPLES = new URL('../../../presets/examples.json', import.meta.url);
const Names = Type.Optional(Type.String({ description: 'Names, or `name@2`, with commas between.' }));
const Flag = (description: string): Type.TOptional<Type.TBoolean> =>
  Type.Optional(Type.Boolean({ default: false, description }));

export const libraryRoutes: Routes = (app, { importer, presets }) => {
  app.route({
    method: 'GET',
    url: '/v1/library',
    config: { access: 'read' },
    schema: {
      operationId: 'exportLibrary',
      summary: 'Export the library as one bundle',
      description: 'Every version of every preset, or the chosen ones with the verifiers that they name.',
      querystring: Strict({ contracts: Names, verifiers: Names }),
      response: {
        200: Type.Unsafe<unknown>({ $ref: 'Bundle#' }),
        ...problems({ 400: 'A chosen preset is missing.', 409: 'The bundle would be over its limits.' }),
      },
    },
    handler: ({ query }) =>
      exportBundle(presets, { contracts: query.contracts?.split(','), verifiers: query.verifiers?.split(',') }),
  });

  app.route({
    method: 'GET',
    url: '/v1/library/examples',
    config: { access: 'read' },
    schema: {
      operationId: 'examplePresets',
      summary: 'Get a bundle of example presets',
      response: { 200: Type.Unsafe<unknown>({ $ref: 'Bundle#' }) },
    },
    handler: async (_request, reply) =>
      reply.type('application/json; charset=utf-8').send(await readFile(EXAMPLES, 'utf8')),
  });

  app.route({
    method: 'POST',
    url: '/v1/library',
    validatorCompiler: exceptBody,
    schema: {
      operationId: 'importLibrary',
      summary: 'Import a bundle, or preview that',
      description:
        'All or nothing, and harmless to repeat. A preset that would change what a name here means comes in as ' +
        '`NAME-imported`, and the contracts that name it are pointed there.',
      querystring: Strict({
        preview: Flag('Change nothing, and say what would be done.'),
        update: Flag('Add such presets as the latest versions of their own names instead.'),
        plan: Type.Optional(
          Type.String({ description: 'From a preview: import only if it would still do just that.' }),
        ),
      }),
      body: Type.Unsafe<unknown>({ $ref: 'Bundle#' }),
      response: {
        200: ImportView,
        ...problems({ 400: 'The bundle is not valid, or is of a newer format.', 409: 'The preview is out of date.' }),
      },
    },
    handler: async ({ query: { preview = false, update = false, plan: confirmed }, body, caller }) => {
      const plan = await importer.plan(body, update);
      if (confirmed !== undefined && confirmed !== plan.digest)
        throw new Problem(
          409,
          'The library has changed since the preview, so nothing was imported. Preview it again.',
          'plan',
        );
      if (!preview) await importer.apply(plan, caller.name);
      return importView(plan, !preview);
    },
  });
};
