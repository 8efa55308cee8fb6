import type { FastifySchemaCompiler } from 'fastify';
import { type TSchema, Type } from 'typebox';
import { PRESET_NAME, type WrittenVerifier } from '../../contracts/contract.js';
import { parseReference, PRESET_KINDS, type PresetKind } from '../../contracts/library/presets.js';
import { breakages, usesOf } from '../../contracts/library/uses.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Strict } from '../schemas/builders.js';
import { presetSummary, PresetSummary, presetView, PresetView, Validation, Warnings } from '../schemas/library.js';
import { compileValidator } from '../validation.js';
const NAME = new RegExp(`^${PRESET_NAME}$`);
const NAME_RULE = 'must be 1 to 64 letters, digits and . _ -, and start with a letter or digit';
const Named = Type.Object({ name: Type.String() });
const SINGULAR = { contracts: 'Contract', verifiers: 'Verifier' };

/** Leaves the body to the handler, which knows more than its schema does, and puts it more plainly. */
export const exceptBody: FastifySchemaCompiler<TSchema> = (route) =>
  route.httpPart === 'body' ? () => true : compileValidator(route);

export const presetRoutes: Routes = (app, { presets, settings }) => {
  const uses = (): ReturnType<typeof usesOf> => usesOf(presets, settings);
  const warnings = (kind: PresetKind, name: string, content: unknown): string[] =>
    kind === 'verifiers' ? breakages(uses(), name, content as WrittenVerifier) : [];

  for (const kind of PRESET_KINDS) {
    const Kind = SINGULAR[kind];
    const one = Kind.toLowerCase();
    const body = Type.Unsafe<unknown>({ $ref: `${Kind}#` });

    app.route({
      method: 'GET',
      url: `/v1/presets/${kind}`,
      config: { access: 'read' },
      schema: {
        operationId: `list${Kind}Presets`,
        summary: `List the saved ${kind}`,
        response: { 200: Described('The latest version of each.', { presets: Type.Array(PresetSummary) }) },
      },
      handler: () => {
        const all = uses();
        return { presets: presets.latest(kind).map((preset) => presetSummary(preset, all)) };
      },
    });

    app.route({
      method: 'GET',
      url: `/v1/presets/${kind}/:name`,
      config: { access: 'read' },
      schema: {
        operationId: `get${Kind}Preset`,
        summary: `Load a ${one}, and list its versions`,
        description: 'The latest version, unless `version` or a name such as `name@2` asks for another.',
        params: Named,
        querystring: Strict({ version: Type.Optional(Type.Integer({ minimum: 1 })) }),
        response: {
          200: { ...PresetView, description: 'The version.' } as typeof PresetView,
          ...problems({ 400: 'A parameter is not valid.', 404: 'There is no such preset or version.' }),
        },
      },
      handler: ({ params, query }) => {
        const { name, version = query.version } = parseReference(params.name);
        const versions = presets.versions(kind, name);
        if (versions.length === 0) throw new Problem(404, `No ${one} is saved under that name.`, 'name');
        const preset = presets.find(kind, name, version);
        if (!preset)
          throw new Problem(
            404,
            `The ${one} has no such version. Its latest is ${versions.at(-1)?.version}.`,
            'version',
          );
        return presetView(preset, versions, uses());
      },
    });

    app.route({
      method: 'POST',
      url: `/v1/presets/${kind}/:name`,
      validatorCompiler: exceptBody,
      schema: {
        operationId: `save${Kind}Preset`,
        summary: `Save a ${one}'s next version`,
        params: Named,
        querystring: Strict({
          after: Type.Optional(
            Type.Integer({ minimum: 0, description: 'Save only if this is the latest version; 0 for a new name.' }),
          ),
        }),
        body,
        response: {
          201: Described('The new version.', { ...PresetView.properties, warnings: Warnings }),
          ...problems({ 400: `The name or the ${one} is not valid.`, 409: '`after` is not the latest version.' }),
        },
      },
      handler: async ({ params, query: { after }, body: content, caller }, reply) => {
        const name = params.name.trim().toLowerCase();
        if (!NAME.test(name)) throw Problem.inField('name', NAME_RULE);
        const latest = presets.find(kind, name)?.version ?? 0;
        if (after !== undefined && after !== latest) {
          const found = latest ? `A ${one} of that name is at version ${latest}` : `No ${one} has that name`;
          throw new Problem(409, `${found}, so nothing was saved.`, 'after');
        }
        const preset = await presets.save(kind, name, content, caller.name);
        const view = presetView(preset, presets.versions(kind, name), uses());
        return reply.code(201).send({ ...view, warnings: warnings(kind, name, content) });
      },
    });

    app.route({
      method: 'POST',
      url: `/v1/validate/${kind}`,
      config: { access: 'read' },
      validatorCompiler: exceptBody,
      schema: {
        operationId: `validate${Kind}`,
        summary: `Say what is wrong with a ${one}`,
        querystring: Strict({
          name: Type.Optional(Type.String({ description: 'The name that it would be saved under.' })),
        }),
        body,
        response: { 200: Validation, ...problems({ 400: 'The body is not JSON.' }) },
      },
      handler: ({ query, body: content }) => {
        const name = query.name?.trim().toLowerCase();
        const faults = [...presets.faults(kind, content)].map(({ field, message }) => ({ field, message }));
        if (name !== undefined && !NAME.test(name)) faults.unshift({ field: 'name', message: NAME_RULE });
        const valid = faults.length === 0;
        return { valid, faults, warnings: valid && name ? warnings(kind, name, content) : [] };
      },
    });
  }
};
