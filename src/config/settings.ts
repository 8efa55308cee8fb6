import { DecodeUnsafe, Value } from 'typebox/value';
import { parseReference } from '../image-names/reference.js';
import { mapImage } from '../image-names/rules.js';
import { firstFault } from './fault.js';
import { storagePaths } from './locations.js';
import { checkMatchers } from './matchers.js';
import { type Prebuild, resolvePrebuilds } from './prebuilds.js';
import { type Scope, SettingsSchema, type WrittenSettings } from './schema.js';
import { fileEntries, readText, SettingsError } from './yaml-file.js';

export interface NamedToken {
  name: string;
  scope: Scope;
  token: string;
}

/** The settings with files and inherited variables read. Durations are milliseconds and sizes bytes. */
export interface Settings extends Omit<WrittenSettings, 'tokens' | 'environment' | 'prebuilds'> {
  data_dir: string;
  key_file: string;
  tokens: NamedToken[];
  prebuilds: Prebuild[];
  environment: Record<string, string>;
  /** The `secret` field of each variable in `environment`, by name. */
  declared_secret: Map<string, boolean | undefined>;
}

const PREFIX = 'OZ_RUNTIME_';
const NOT_SETTINGS = new Set(['OZ_RUNTIME_CONFIG', 'OZ_RUNTIME_URL']);

const keyOf = (variable: string): string => variable.slice(PREFIX.length).toLowerCase();

function resolveTokens(written: WrittenSettings, env: NodeJS.ProcessEnv): NamedToken[] {
  const tokens = written.tokens.map(({ name, scope, token, token_env, token_file }, index): NamedToken => {
    const setting = `tokens[${index}]`;
    if ([token, token_env, token_file].filter(Boolean).length !== 1) {
      throw new SettingsError(`${setting} needs exactly one of token, token_env and token_file.`);
    }
    let value = token_env ? env[token_env]?.trim() : token;
    if (token_file) value = readText(token_file, setting).trim();
    if (!value) throw new SettingsError(`${setting}: ${token_file ?? token_env} is empty or not set.`);
    return { name, scope, token: value };
  });
  if (written.token) tokens.push({ name: 'admin', scope: 'admin', token: written.token });
  if (written.read_token) tokens.push({ name: 'read', scope: 'read', token: written.read_token });
  if (written.dispatch_token) tokens.push({ name: 'dispatch', scope: 'dispatch', token: written.dispatch_token });

  for (const entry of tokens) {
    const duplicate = tokens.find((other) => other !== entry && other.token === entry.token);
    if (duplicate) throw new SettingsError(`The tokens "${entry.name}" and "${duplicate.name}" must differ.`);
  }
  return tokens;
}

function resolveEnvironment(written: WrittenSettings, env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    written.environment.map(({ name, value = env[name] }, index) => {
      if (value !== undefined) return [name, value];
      throw new SettingsError(`environment[${index}]: ${name} has no value, and the server has no such variable.`);
    }),
  );
}

function checkCombinations(written: WrittenSettings): void {
  if (!written.tls_cert !== !written.tls_key) throw new SettingsError('tls_cert and tls_key must be set together.');
  checkMatchers('contract_rules', written.contract_rules);
  checkMatchers('sizes', written.sizes);
  written.image_mappings.forEach((mapping, index) => {
    const samples = [mapping.from, `${mapping.from.replace(/\/$/, '')}/image`];
    const mapsToAnImage = (sample: string): boolean => {
      const mapped = mapImage(sample, [mapping]);
      return mapped !== sample && !!parseReference(mapped);
    };
    if (!samples.some(mapsToAnImage))
      throw new SettingsError(`image_mappings[${index}] must map one image name or prefix to another.`);
  });
}

/** Reads the settings from the environment and the file that `OZ_RUNTIME_CONFIG` names. */
export function loadSettings(env: NodeJS.ProcessEnv): Settings {
  const file = env.OZ_RUNTIME_CONFIG?.trim();
  const fromFile = file ? fileEntries(file) : [];
  // A variable that a token_env names is no misspelt setting, even if it has the prefix.
  const tokensText = JSON.stringify(fromFile.find(([key]) => key === 'tokens') ?? '');
  const variables = Object.keys(env)
    .filter((name) => name.startsWith(PREFIX) && !NOT_SETTINGS.has(name) && env[name]?.trim())
    .filter((name) => keyOf(name) in SettingsSchema.properties || !tokensText.includes(`"${name}"`));
  const fromEnv = variables.map((name) => [keyOf(name), env[name]] as const);

  const given = Value.Default(SettingsSchema, Object.fromEntries<unknown>([...fromFile, ...fromEnv]));
  if (!Value.Check(SettingsSchema, given)) {
    const errors = Value.Errors(SettingsSchema, given);
    const { field, message } = firstFault(errors);
    const variable = variables.find((name) => keyOf(name) === field);
    // A variable is always text, which is the wrong type only for a list.
    if (variable && errors[0]?.keyword === 'type') {
      throw new SettingsError(`${variable} is a list: put ${field} in the file that OZ_RUNTIME_CONFIG names.`);
    }
    throw new SettingsError(`${variable ?? `${file}: ${field}`} ${message}.`);
  }

  const written = DecodeUnsafe({}, SettingsSchema, given) as WrittenSettings;
  checkCombinations(written);

  return {
    ...written,
    ...storagePaths(written.data_dir, written.key_file),
    tokens: resolveTokens(written, env),
    prebuilds: resolvePrebuilds(written.prebuilds, written.volumes, env),
    environment: resolveEnvironment(written, env),
    declared_secret: new Map(written.environment.map(({ name, secret }) => [name, secret])),
  };
}
