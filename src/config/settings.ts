import { join } from 'node:path';
import { DecodeUnsafe, Value } from 'typebox/value';
import { parseReference } from '../image-names/reference.js';
import { mapImage } from '../image-names/rules.js';
import { firstFault } from './fault.js';
import { dataFolder } from './locations.js';
import { type Scope, SettingsSchema, type WrittenSettings } from './schema.js';
import { fileEntries, readText, SettingsError } from './yaml-file.js';

export interface NamedToken {
  name: string;
  scope: Scope;
  token: string;
}

/** The settings with files and inherited variables read. Durations are milliseconds and sizes bytes. */
export interface Settings extends Omit<WrittenSettings, 'tokens' | 'environment'> {
  data_dir: string;
  key_file: string;
  tokens: NamedToken[];
  environment: Record<string, string>;
}

const PREFIX = 'OZ_RUNTIME_';
const NOT_SETTINGS = new Set(['OZ_RUNTIME_CONFIG', 'OZ_RUNTIME_URL']);

function resolveTokens(written: WrittenSettings, env: NodeJS.ProcessEnv): NamedToken[] {
  const tokens = written.tokens.map(({ name, scope, token, token_env, token_file }, index): NamedToken => {
    const setting = `tokens[${index}]`;
    if ([token, token_env, token_file].filter(Boolean).length !== 1) {
      throw new SettingsError(`${setting} needs exactly one of token, token_env and token_file.`);
    }
    const value = (token_file ? readText(token_file, setting) : token_env ? env[token_env] : token)?.trim();
    if (!value) throw new SettingsError(`${setting}: ${token_file ?? token_env} is empty or not set.`);
    return { name, scope, token: value };
  });
  if (written.token) tokens.push({ name: 'admin', scope: 'admin', token: written.token });
  if (written.read_token) tokens.push({ name: 'read', scope: 'read', token: written.read_token });
  if (written.dispatch_token) tokens.push({ name: 'dispatch', scope: 'dispatch', token: written.dispatch_token });

  for (const entry of tokens) {
    const twin = tokens.find((other) => other !== entry && other.token === entry.token);
    if (twin) throw new SettingsError(`The tokens "${entry.name}" and "${twin.name}" must differ.`);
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

function checkTogether(written: WrittenSettings): void {
  if (!written.tls_cert !== !written.tls_key) throw new SettingsError('tls_cert and tls_key must be set together.');
  written.image_mappings.forEach((mapping, index) => {
    const samples = [mapping.from, `${mapping.from.replace(/\/$/, '')}/image`];
    if (
      !samples.some((sample) => mapImage(sample, [mapping]) !== sample && parseReference(mapImage(sample, [mapping])))
    ) {
      throw new SettingsError(`image_mappings[${index}] must map one image name or prefix to another.`);
    }
  });
}

/** Reads the settings from the environment and the file that `OZ_RUNTIME_CONFIG` names. */
export function loadSettings(env: NodeJS.ProcessEnv): Settings {
  const file = env.OZ_RUNTIME_CONFIG?.trim();
  const fromFile = file ? fileEntries(file) : [];
  const tokenVariables = JSON.stringify(fromFile.find(([key]) => key === 'tokens') ?? '');
  const fromEnv = Object.entries(env)
    .filter(([name, value]) => name.startsWith(PREFIX) && !NOT_SETTINGS.has(name) && value?.trim())
    .map(([name, value]) => [name.slice(PREFIX.length).toLowerCase(), value, name] as const)
    .filter(([key, , name]) => key in SettingsSchema.properties || !tokenVariables.includes(`"${name}"`));

  const given = Value.Default(SettingsSchema, Object.fromEntries<unknown>([...fromFile, ...fromEnv.map(pair)]));
  if (!Value.Check(SettingsSchema, given)) {
    const { field, message } = firstFault(Value.Errors(SettingsSchema, given));
    const variable = fromEnv.find(([key]) => key === field)?.[2];
    if (variable && message === 'must be an array') {
      throw new SettingsError(`${variable} is a list: put ${field} in the file that OZ_RUNTIME_CONFIG names.`);
    }
    throw new SettingsError(`${variable ?? `${file}: ${field}`} ${message}.`);
  }

  const written = DecodeUnsafe({}, SettingsSchema, given) as WrittenSettings;
  checkTogether(written);
  const data_dir = dataFolder(written.data_dir);
  return {
    ...written,
    data_dir,
    key_file: written.key_file ?? join(data_dir, 'seal.key'),
    tokens: resolveTokens(written, env),
    environment: resolveEnvironment(written, env),
  };
}

function pair([key, value]: readonly [string, unknown, string]): [string, unknown] {
  return [key, value];
}
