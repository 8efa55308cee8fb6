import { posix } from 'node:path';
import { type StaticDecode, Type } from 'typebox';
import { parseReference } from '../image-names/reference.js';
import { Choice, Duration, Flag, ImageReference, Matching, parsed, StrictObject, Text } from './values.js';
import { parseVolume } from './volumes.js';
import { SettingsError } from './yaml-file.js';

const { Optional } = Type;
const DAY_MS = 86_400_000;

export const PREBUILD_NAME = /^[a-z\d][\w.-]{0,63}$/i;

/** The folder in the workspace into which Warp's CLI clones a repository. */
export function folderOf(url: string): string {
  return posix.basename(new URL(url).pathname, '.git');
}

function parseRepository(text: string): string | undefined {
  const isPlainUrl = /^https?:\/\/[\w.:[\]-]+\/[^\s@?#]+$/i.test(text) && URL.canParse(text);
  return isPlainUrl && /^(?!\.+$)[\w.-]+$/.test(folderOf(text)) ? text : undefined;
}

export const PrebuildSchema = StrictObject({
  name: Matching(PREBUILD_NAME, 'up to 64 letters, digits and . _ -'),
  environment_id: Text(),
  image: ImageReference('node:22'),
  repos: Type.Array(
    parsed(parseRepository, 'an https URL with no credentials, such as https://github.com/acme/web.git', {}),
    { default: [], maxItems: 32 },
  ),
  setup: Type.Array(Matching(/^[^\0]+$/, 'a shell command'), { default: [] }),
  environment: Type.Array(
    StrictObject({
      name: Matching(/^[A-Za-z_]\w*$/, 'a name of letters, digits and _'),
      value: Optional(Type.String({ pattern: '^[^\\x00]*$' })),
      value_file: Optional(Text()),
      secret: Optional(Flag()),
    }),
    { default: [] },
  ),
  refresh: Duration(1000, { default: '1h' }),
  max_age: Optional(Duration(1000)),
  timeout: Duration(100, { default: '1h' }),
  access: Choice(['checked', 'shared'], { default: 'checked' }),
});

type WrittenPrebuild = StaticDecode<typeof PrebuildSchema>;

/** A variable has a `value` or a `value_file`. The file is read at each use, so that a token in it can be rotated. */
export type PrebuildVariable = WrittenPrebuild['environment'][number];

export interface Prebuild extends WrittenPrebuild {
  max_age: number;
}

export function isSameImage(first: string, second: string): boolean {
  return parseReference(first)?.canonical === parseReference(second)?.canonical;
}

function resolveVariable(variable: PrebuildVariable, field: string, env: NodeJS.ProcessEnv): PrebuildVariable {
  const { name, value, value_file, secret } = variable;
  if (value !== undefined && value_file) throw new SettingsError(`${field} needs only one of value and value_file.`);
  if (value !== undefined) return variable;
  // A value that is kept out of the settings file is taken for a secret, whatever its name.
  if (value_file) return { name, value_file, secret: secret ?? true };
  if (env[name] !== undefined) return { name, value: env[name], secret };
  throw new SettingsError(`${field}: ${name} has no value, and the server has no such variable.`);
}

function faultOf(prebuild: WrittenPrebuild, earlier: WrittenPrebuild[]): string | undefined {
  const { name, environment_id, image, repos, setup, refresh, max_age } = prebuild;
  if (earlier.some((other) => other.name.toLowerCase() === name.toLowerCase()))
    return 'has the name of an earlier prebuild';
  if (earlier.some((other) => other.environment_id === environment_id && isSameImage(other.image, image)))
    return 'has the environment_id and the image of an earlier prebuild';
  if (repos.length + setup.length === 0) return "needs the environment's repos, its setup commands, or both";
  if (new Set(repos.map(folderOf)).size < repos.length) return 'has two repos that would be cloned into one folder';
  return max_age !== undefined && max_age <= refresh ? 'needs a max_age that is longer than its refresh' : undefined;
}

/** Checks what the schema cannot, and fills in the defaults that depend on other values. */
export function resolvePrebuilds(written: WrittenPrebuild[], volumes: string[], env: NodeJS.ProcessEnv): Prebuild[] {
  if (written.length > 0 && volumes.some((volume) => /^\/workspace\/?$/.test(parseVolume(volume).target)))
    throw new SettingsError('prebuilds cannot be used while volumes has a mount on /workspace, which all runs share.');
  return written.map((prebuild, index) => {
    const field = `prebuilds[${index}]`;
    const fault = faultOf(prebuild, written.slice(0, index));
    if (fault) throw new SettingsError(`${field} ${fault}.`);
    return {
      ...prebuild,
      environment: prebuild.environment.map((one, at) => resolveVariable(one, `${field}.environment[${at}]`, env)),
      max_age: prebuild.max_age ?? Math.max(DAY_MS, 2 * prebuild.refresh),
    };
  });
}
