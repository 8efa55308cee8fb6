import { readFile } from 'node:fs/promises';
import { Type } from 'typebox';
import { exportBundle } from '../../contracts/library/bundle.js';
import { type Routes, STRICT } from '../context.js';
import { Problem, problems } from '../problem.js';
import { importView, ImportView, LIBRARY_SCHEMAS } from '../schemas/library.js';
import { exceptBody, presetRoutes } from './presets.js';
import { shareRoutes } from './shares.js';

const EXAMPLES = new URL('../../../presets/examples.json', import.meta.url);
const tags = ['Library'];
const Names = Type.Optional(Type.String({ description: 'Names, or `name@2`, with commas between.' }));
const Flag = (description: string): Type.TOptional<Type.TBoolean> =>
  Type.Optional(Type.Boolean({ default: false, description }));

export const libraryRoutes: Routes = (app, context, done) => {
  const { importer, presets } = context;
  for (const schema of LIBRARY_SCHEMAS) app.addSchema(schema);
  for (const routes of [presetRoutes, shareRoutes]) app.register(routes, context);

  app.get(
    '/v1/library',
    {
      config: { access: 'read' },
      schema: {
        operationId: 'exportLibrary',
        tags,
        summary: 'Export the library as one bundle',
        description: 'Every version of every preset, or the chosen ones with the verifiers that they name.',
        querystring: Type.Object({ contracts: Names, verifiers: Names }, STRICT),
        response: {
          200: Type.Unsafe<unknown>({ $ref: 'Bundle#' }),
          ...problems({ 400: 'A chosen preset is missing.', 409: 'The bundle would be over its limits.' }),
        },
      },
    },
    ({ query }) =>
      exportBundle(presets, {
        contracts: query.contracts?.split(','),
        verifiers: query.verifiers?.split(','),
      }),
  );

  app.get(
    '/v1/library/examples',
    {
      config: { access: 'read' },
      schema: {
        operationId: 'examplePresets',
        tags,
        summary: 'Get a bundle of example presets',
        response: { 200: Type.Unsafe<unknown>({ $ref: 'Bundle#' }) },
      },
    },
    async (_request, reply) => reply.type('application/json; charset=utf-8').send(await readFile(EXAMPLES, 'utf8')),
  );

  app.post(
    '/v1/library',
    {
      validatorCompiler: exceptBody,
      schema: {
        operationId: 'importLibrary',
        tags,
        summary: 'Import a bundle, or preview that',
        description:
          'All or nothing, and harmless to repeat. A preset that would change what a name here means comes in as ' +
          '`NAME-imported`, and the contracts that name it are pointed there.',
        querystring: Type.Object(
          {
            preview: Flag('Change nothing, and say what would be done.'),
            update: Flag('Add such presets as the latest versions of their own names instead.'),
            plan: Type.Optional(
              Type.String({ description: 'From a preview: import only if it would still do just that.' }),
            ),
          },
          STRICT,
        ),
        body: Type.Unsafe<unknown>({ $ref: 'Bundle#' }),
        response: {
          200: ImportView,
          ...problems({ 400: 'The bundle is not valid, or is of a newer format.', 409: 'The preview is out of date.' }),
        },
      },
    },
    async ({ query: { preview = false, update = false, plan: confirmed }, body, caller }) => {
      const plan = importer.plan(body, update);
      if (confirmed !== undefined && confirmed !== plan.digest)
        throw new Problem(
          409,
          'The library has changed since the preview, so nothing was imported. Preview it again.',
          'plan',
        );
      if (!preview) await importer.apply(plan, caller.name);
      return importView(plan, !preview);
    },
  );
  done();
};
