import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { DockerOptions } from 'dockerode';

export interface Endpoint {
  label: string;
  local: boolean;
  /** Every field that dockerode would otherwise take from the environment is set, if only to undefined. */
  options: DockerOptions;
}

const UNSET = { host: undefined, port: undefined, socketPath: undefined, timeout: undefined };
const NO_TLS = { ca: undefined, cert: undefined, key: undefined };
const SYSTEM_SOCKET = '/var/run/docker.sock';

export function dockerConfigFolder(env: NodeJS.ProcessEnv): string {
  return env.DOCKER_CONFIG || join(env.HOME ?? homedir(), '.docker');
}

function defaultSocket(env: NodeJS.ProcessEnv): string {
  const rootless = env.XDG_RUNTIME_DIR ? [join(env.XDG_RUNTIME_DIR, 'docker.sock')] : [];
  return (
    [SYSTEM_SOCKET, ...rootless, join(dockerConfigFolder(env), 'run/docker.sock')].find(existsSync) ?? SYSTEM_SOCKET
  );
}

/** Reads `DOCKER_HOST` and its TLS variables as the `docker` command does. */
export function dockerEndpoint(env: NodeJS.ProcessEnv): Endpoint {
  const host = env.DOCKER_HOST?.trim() || `unix://${defaultSocket(env)}`;
  if (host.startsWith('unix://')) {
    const socketPath = host.slice('unix://'.length) || SYSTEM_SOCKET;
    return { label: host, local: true, options: { ...UNSET, ...NO_TLS, protocol: 'http', socketPath } };
  }

  const url = URL.parse(host.includes('://') ? host : `tcp://${host}`);
  if (!url?.hostname || !['tcp:', 'ssh:'].includes(url.protocol)) {
    throw new Error('DOCKER_HOST must look like unix:///var/run/docker.sock, tcp://host:2376 or ssh://user@host.');
  }
  const remote = { label: `${url.protocol}//${url.host}`, local: false };
  const base = { ...UNSET, ...NO_TLS, host: url.hostname };
  if (url.protocol === 'ssh:') {
    return { ...remote, options: { ...base, protocol: 'ssh', port: url.port || 22, username: url.username } };
  }
  if (!env.DOCKER_TLS_VERIFY) return { ...remote, options: { ...base, protocol: 'http', port: url.port || 2375 } };

  const pem = (name: string): Buffer => readFileSync(join(env.DOCKER_CERT_PATH || dockerConfigFolder(env), name));
  const tls = { ca: pem('ca.pem'), cert: pem('cert.pem'), key: pem('key.pem') };
  return { ...remote, options: { ...base, ...tls, protocol: 'https', port: url.port || 2376 } };
}
