import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Logger } from 'pino';

export interface Credentials {
  username?: string;
  password?: string;
  identitytoken?: string;
  registrytoken?: string;
  serveraddress?: string;
}

interface DockerConfig {
  auths?: Record<string, Credentials & { auth?: unknown }>;
  credsStore?: string;
  credHelpers?: Record<string, string>;
  currentContext?: string;
}

export function dockerConfigFolder(env: NodeJS.ProcessEnv): string {
  return env.DOCKER_CONFIG || join(env.HOME ?? homedir(), '.docker');
}

/** The `docker` command's config.json. One that cannot be read counts as empty. */
export function readDockerConfig(env: NodeJS.ProcessEnv, log?: Logger): DockerConfig {
  const path = join(dockerConfigFolder(env), 'config.json');
  try {
    return { ...(JSON.parse(new TextDecoder().decode(readFileSync(path))) as DockerConfig) };
  } catch (error) {
    // Only the error's code is logged, since a JSON error quotes the file, which holds credentials.
    const { code = 'not valid JSON' } = error as NodeJS.ErrnoException;
    if (code !== 'ENOENT') log?.warn({ path, cause: code }, "cannot read Docker's configuration");
    return {};
  }
}
