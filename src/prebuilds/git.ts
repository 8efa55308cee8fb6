import { folderOf, type Prebuild } from '../config/prebuilds.js';
import { shellCommand } from '../runs/sandboxes/script.js';
import { FORGE_TOKEN } from './variables.js';

const UPDATE = shellCommand('prebuilds/update.sh');
/** The exit code of docker/prebuilds/update.sh when only a new build can serve. */
export const EXIT_OUTDATED = 3;

const CREDENTIAL_HELPER = `!f() { printf "username=x-access-token\\npassword=%s\\n" "$${FORGE_TOKEN}"; }; f`;
const UPDATE_CONFIG = [
  // No hook from the repository runs with the token, and no process that has it outlives the update.
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'gc.auto=0',
  'maintenance.auto=false',
  // Files have new inodes in each sandbox. Git would take them all for changed, and write each one again.
  'core.checkStat=minimal',
  'core.trustctime=false',
];

/** Sets git's configuration as `git -c` does, so that it is in no file. No entry may hold a single quote. */
function withConfig(env: ReadonlyMap<string, string>, entries: string[]): Map<string, string> {
  const parameters = [env.get('GIT_CONFIG_PARAMETERS'), ...entries.map((entry) => `'${entry}'`)];
  return new Map(env).set('GIT_CONFIG_PARAMETERS', parameters.filter(Boolean).join(' '));
}

/** Lets git give the token to the hosts of the prebuild's repositories, and to no other host or credential helper. */
export function withCredentials({ repos }: Prebuild, env: ReadonlyMap<string, string>): Map<string, string> {
  const origins = new Set(repos.map((url) => new URL(url).origin));
  const helpers = [...origins].map((origin) => `credential.${origin}.helper=${CREDENTIAL_HELPER}`);
  return withConfig(env, env.has(FORGE_TOKEN) ? ['credential.helper=', ...helpers] : []).set(
    'GIT_TERMINAL_PROMPT',
    '0',
  );
}

/** An agent under `shared` may be unable to fetch, so it needs the whole history. Warp's CLI leaves old files out. */
export function cloneCommand(url: string, { access }: Prebuild): string[] {
  return ['git', 'clone', ...(access === 'shared' ? [] : ['--filter=blob:none']), '--', url, folderOf(url)];
}

/** The command that brings one repository to its remote's default branch. `env` must have the credentials. */
export function updateCommand(
  url: string,
  env: ReadonlyMap<string, string>,
): { argv: string[]; env: Map<string, string> } {
  return { argv: [...UPDATE, 'sh', folderOf(url), url], env: withConfig(env, UPDATE_CONFIG) };
}
