import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Logger } from 'pino';
import { dockerConfigFolder } from './endpoint.js';

const HUB = 'https://index.docker.io/v1/';

export interface Credentials {
  username?: string;
  password?: string;
  identitytoken?: string;
  registrytoken?: string;
  serveraddress?: string;
}

interface DockerConfig {
  auths?: Record<string, Credentials & { auth?: string }>;
  credsStore?: string;
  credHelpers?: Record<string, string>;
}

function entryFor<T>(entries: Record<string, T> | undefined, registry: string): T | undefined {
  const host = (key: string): string =>
    key.replace(/^https?:\/\/|\/.*/g, '').replace(/^(index|registry-1)\.docker\.io$/, 'docker.io');
  return Object.entries(entries ?? {}).find(([key]) => host(key) === registry)?.[1];
}

async function askHelper(helper: string, server: string, env: NodeJS.ProcessEnv): Promise<Credentials> {
  const asked = promisify(execFile)(`docker-credential-${helper}`, ['get'], { env, timeout: 30_000 });
  asked.child.stdin?.on('error', () => undefined).end(server);
  const { Username, Secret } = JSON.parse((await asked).stdout) as { Username: string; Secret: string };
  return Username === '<token>' ? { identitytoken: Secret } : { username: Username, password: Secret };
}

/** Finds a registry's credentials as the `docker` command does. What cannot be read leaves the pull anonymous. */
export async function credentialsFor(registry: string, env: NodeJS.ProcessEnv, log: Logger): Promise<Credentials> {
  const path = join(dockerConfigFolder(env), 'config.json');
  let config: DockerConfig = {};
  // Errors are logged by their code alone: a JSON error quotes the text around it.
  try {
    config = { ...(JSON.parse(new TextDecoder().decode(await readFile(path))) as DockerConfig) };
  } catch (error) {
    const { code = 'not valid JSON' } = error as NodeJS.ErrnoException;
    if (code !== 'ENOENT') log.warn({ path, cause: code }, "cannot read Docker's configuration");
  }

  const serveraddress = registry === 'docker.io' ? HUB : registry;
  const helper = entryFor(config.credHelpers, registry) ?? config.credsStore;
  if (helper) {
    try {
      return { ...(await askHelper(helper, serveraddress, env)), serveraddress };
    } catch (error) {
      const { code = 'no valid answer', stdout = '' } = error as { code?: string | number; stdout?: string };
      if (!stdout.includes('not found')) log.warn({ helper, registry, cause: code }, 'a credential helper failed');
    }
  }

  const { auth, ...stored } = entryFor(config.auths, registry) ?? {};
  const [, username, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(auth ?? '', 'base64').toString()) ?? [];
  return { ...stored, ...(username ? { username, password } : {}), serveraddress };
}
