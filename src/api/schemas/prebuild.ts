import { type Static, Type } from 'typebox';
import type { Prebuild } from '../../config/prebuilds.js';
import { PREBUILD_STATES } from '../../prebuilds/builds.js';
import { type Demand, RECENT_EXECUTIONS } from '../../prebuilds/demand.js';
import type { Context } from '../context.js';
import { Described, Nullable, OneOf, Time } from './builders.js';

const RECENT = `Among the newest ${RECENT_EXECUTIONS.toLocaleString('en')} executions.`;

export const PrebuildView = Described('A prebuild.', {
  name: Type.String(),
  environment_id: Type.String(),
  image: Type.String(),
  repos: Type.Array(Type.String()),
  access: OneOf(['checked', 'shared']),
  state: OneOf(PREBUILD_STATES, 'While it is `building` or `failed`, its last good build may still serve.'),
  error: Nullable(Type.String(), 'Why the last build failed.'),
  built_at: Nullable(Time, 'When the last good build ended.'),
  expires_at: Nullable(Time, 'When that build stops serving.'),
  size_bytes: Nullable(Type.Integer(), 'The size of the files that it wrote.'),
  first_setup_ms: Nullable(Type.Integer(), 'How long it took to clone and set up.'),
  repeat_setup_ms: Nullable(Type.Integer(), 'How long it took to set up again, as each run does.'),
  standbys: Nullable(Type.Integer(), 'How many are ready. Null where runs start from an image.'),
  executions: Type.Integer({ description: `Those of its environment and image. ${RECENT}` }),
  served: Type.Integer({ description: 'How many of those had the prebuild.' }),
});
export type PrebuildView = Static<typeof PrebuildView>;

export const PrebuildList = Described('The prebuilds in the settings.', {
  prebuilds: Type.Array(PrebuildView),
  suggestions: Type.Array(
    Type.Object({
      environment_id: Type.String(),
      image: Type.String(),
      executions: Type.Integer({ description: RECENT }),
      settings: Type.String({ description: 'YAML for the settings file, to be completed.' }),
    }),
    { description: 'The busiest environments that have no prebuild.' },
  ),
});
export type PrebuildList = Static<typeof PrebuildList>;

export function prebuildView(prebuild: Prebuild, demand: Demand, parts: Context['prebuilds']): PrebuildView {
  const { name, environment_id, image, repos, access, max_age } = prebuild;
  const { build, failure } = parts.store.find(prebuild);
  const { executions, served } = demand.for(prebuild);
  return {
    name,
    environment_id,
    image,
    repos,
    access,
    state: parts.builds.stateOf(prebuild),
    error: failure?.message ?? null,
    built_at: build ? new Date(build.builtAt).toISOString() : null,
    expires_at: build ? new Date(build.builtAt + max_age).toISOString() : null,
    size_bytes: build?.bytes ?? null,
    first_setup_ms: build?.firstMs ?? null,
    repeat_setup_ms: build?.repeatMs ?? null,
    standbys: build && !build.imageId ? parts.preparedStandbys.count(prebuild) : null,
    executions,
    served,
  };
}
