import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Logger } from 'pino';
import { type Credentials, readDockerConfig } from './docker-config.js';

const HUB = 'https://index.docker.io/v1/';

function entryFor<T>(entries: Record<string, T> | undefined, registry: string): T | undefined {
  const host = (key: string): string =>
    key
      .toLowerCase()
      .replace(/^https?:\/\/|\/.*/g, '')
      .replace(/^(index|registry-1)\.docker\.io$/, 'docker.io');
  // The exact key comes first, because `docker login` also keeps unusable Docker Hub tokens under longer keys.
  const exact = entries?.[registry === 'docker.io' ? HUB : registry];
  return exact ?? Object.entries(entries ?? {}).find(([key]) => host(key) === registry.toLowerCase())?.[1];
}

async function askHelper(helper: string, server: string, env: NodeJS.ProcessEnv): Promise<Credentials> {
  const asked = promisify(execFile)(`docker-credential-${helper}`, ['get'], { env, timeout: 30_000 });
  asked.child.stdin?.on('error', () => undefined).end(server);
  const { Username, Secret } = JSON.parse((await asked).stdout) as { Username: string; Secret: string };
  return Username === '<token>' ? { identitytoken: Secret } : { username: Username, password: Secret };
}

/** Finds a registry's credentials as the `docker` command does. If they cannot be read, the pull is anonymous. */
export async function credentialsFor(registry: string, env: NodeJS.ProcessEnv, log: Logger): Promise<Credentials> {
  const config = readDockerConfig(env, log);
  const serveraddress = registry === 'docker.io' ? HUB : registry;
  const helper = entryFor(config.credHelpers, registry) ?? config.credsStore;
  if (helper) {
    try {
      return { ...(await askHelper(helper, serveraddress, env)), serveraddress };
    } catch (error) {
      // Only the error's code is logged, since the helper's output may hold the secret.
      const { code = 'no valid answer', stdout = '' } = error as { code?: string | number; stdout?: string };
      if (!stdout.includes('not found')) log.warn({ helper, registry, cause: code }, 'a credential helper failed');
    }
  }

  const { auth, ...stored } = entryFor(config.auths, registry) ?? {};
  const [, username, password] =
    /^([^:]*):(.*?)\r?\n?$/s.exec(Buffer.from(typeof auth === 'string' ? auth : '', 'base64').toString()) ?? [];
  if (auth && !username) log.warn({ registry }, "a login in Docker's configuration is not USER:PASSWORD in base64");
  return { ...stored, ...(username ? { username, password } : {}), serveraddress };
}
