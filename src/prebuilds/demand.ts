import { stringify } from 'yaml';
import { isSameImage, type Prebuild } from '../config/prebuilds.js';
import type { Database } from '../db/database.js';

/** How many of the newest executions are counted. */
export const RECENT_EXECUTIONS = 1000;
const SUGGESTIONS = 5;

/** The recent executions of one environment and image. */
interface Group {
  environment_id: string;
  image: string;
  executions: number;
  /** How many of them had a prebuild. */
  served: number;
  newestKey: number;
}

export interface Suggestion extends Pick<Group, 'environment_id' | 'image' | 'executions'> {
  /** An entry for the `prebuilds` setting, as YAML. */
  settings: string;
}

export function isFor(prebuild: Prebuild, run: { environment_id?: string; image: string }): boolean {
  return prebuild.environment_id === run.environment_id && isSameImage(prebuild.image, run.image);
}

/** Warp does not send an environment's repositories and commands, so those are left for the operator to fill in. */
function settingsFor({ environment_id, image }: Group): string {
  const name = `env-${environment_id.replace(/\W/g, '').slice(0, 8).toLowerCase()}`;
  const environment = [{ name: 'GITHUB_ACCESS_TOKEN', value_file: '/run/secrets/forge' }];
  return stringify({ prebuilds: [{ name, environment_id, image, repos: [], setup: [], environment }] })
    .replace(/^ {4}repos: \[\]$/m, "$& # the URLs of the environment's repositories")
    .replace(/^ {4}setup: \[\]$/m, '$& # its set-up commands, as they are in Warp');
}

/** Which environments the recent executions used. */
export class Demand {
  private constructor(private readonly groups: Group[]) {}

  static read(db: Database): Demand {
    const query = `SELECT spec ->> 'environment_id' AS environment_id, spec ->> 'image' AS image,
        count(*) AS executions, count(prebuild) AS served, max(key) AS newestKey
      FROM (SELECT key, spec, prebuild FROM executions ORDER BY key DESC LIMIT ${RECENT_EXECUTIONS})
      GROUP BY 1, 2 HAVING environment_id IS NOT NULL ORDER BY executions DESC`;
    return new Demand(db.sql<Group>(query).all());
  }

  /** `newestKey` is 0 if no recent execution was for the prebuild. */
  for(prebuild: Prebuild): Pick<Group, 'executions' | 'served' | 'newestKey'> {
    const own = this.groups.filter((group) => isFor(prebuild, group));
    return {
      executions: own.reduce((sum, group) => sum + group.executions, 0),
      served: own.reduce((sum, group) => sum + group.served, 0),
      newestKey: Math.max(0, ...own.map((group) => group.newestKey)),
    };
  }

  /** The busiest environments that have no prebuild. */
  suggestions(prebuilds: Prebuild[]): Suggestion[] {
    return this.groups
      .filter((group) => !prebuilds.some((prebuild) => isFor(prebuild, group)))
      .slice(0, SUGGESTIONS)
      .map((group) => {
        const { environment_id, image, executions } = group;
        return { environment_id, image, executions, settings: settingsFor(group) };
      });
  }
}
