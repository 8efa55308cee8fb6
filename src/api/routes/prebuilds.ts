import { Type } from 'typebox';
import type { Prebuild } from '../../config/prebuilds.js';
import { Demand } from '../../prebuilds/demand.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described } from '../schemas/builders.js';
import { PrebuildList, prebuildView, PrebuildView } from '../schemas/prebuild.js';

const Name = Type.Object({ name: Type.String() });
const UNKNOWN = 'The settings have no prebuild of that name.';

export const prebuildRoutes: Routes = (app, { db, prebuilds, settings }) => {
  const named = (name: string): Prebuild => {
    const prebuild = settings.prebuilds.find((one) => one.name.toLowerCase() === name.toLowerCase());
    if (!prebuild) throw new Problem(404, UNKNOWN, 'name');
    return prebuild;
  };

  app.route({
    method: 'GET',
    url: '/v1/prebuilds',
    config: { access: 'read' },
    schema: { operationId: 'listPrebuilds', summary: 'List the prebuilds', response: { 200: PrebuildList } },
    handler: () => {
      const demand = Demand.read(db);
      return {
        prebuilds: settings.prebuilds.map((prebuild) => prebuildView(prebuild, demand, prebuilds)),
        suggestions: demand.suggestions(settings.prebuilds),
      };
    },
  });

  app.route({
    method: 'GET',
    url: '/v1/prebuilds/:name',
    config: { access: 'read' },
    schema: {
      operationId: 'getPrebuild',
      summary: 'Show a prebuild and its log',
      params: Name,
      response: {
        200: Described('The prebuild.', {
          ...PrebuildView.properties,
          log: Type.String({ description: 'The last 256 KiB from the build under way, or else the last one, masked.' }),
        }),
        ...problems({ 404: UNKNOWN }),
      },
    },
    handler: ({ params }) => {
      const prebuild = named(params.name);
      return { ...prebuildView(prebuild, Demand.read(db), prebuilds), log: prebuilds.builds.logOf(prebuild) };
    },
  });

  app.route({
    method: 'POST',
    url: '/v1/prebuilds/:name',
    schema: {
      operationId: 'rebuildPrebuild',
      summary: 'Build a prebuild again',
      description: 'The build starts after any that is under way. The last good build serves until it succeeds.',
      params: Name,
      response: { 202: PrebuildView, ...problems({ 404: UNKNOWN }) },
    },
    handler: async ({ params }, reply) => {
      const prebuild = named(params.name);
      await prebuilds.feature.rebuild(prebuild);
      return reply.code(202).send(prebuildView(prebuild, Demand.read(db), prebuilds));
    },
  });
};
