import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ConstructorOptions } from 'docker-modem';
import { dockerConfigFolder, readDockerConfig } from '../registry/docker-config.js';

export interface Endpoint {
  label: string;
  local: boolean;
  /** Every field that the modem would otherwise take from the environment is set, if only to undefined. */
  options: ConstructorOptions;
}

const UNSET = { host: undefined, port: undefined, socketPath: undefined, timeout: undefined };
const NO_TLS = { ca: undefined, cert: undefined, key: undefined };
const SYSTEM_SOCKET = '/var/run/docker.sock';

function defaultSocket(env: NodeJS.ProcessEnv): string {
  const rootless = env.XDG_RUNTIME_DIR ? [join(env.XDG_RUNTIME_DIR, 'docker.sock')] : [];
  return (
    [SYSTEM_SOCKET, ...rootless, join(dockerConfigFolder(env), 'run/docker.sock')].find(existsSync) ?? SYSTEM_SOCKET
  );
}

/** The engine that `docker context use` chose, and the folder of its certificates if it has any. */
function fromContext(env: NodeJS.ProcessEnv): { host: string; certificates?: string } | undefined {
  const name = env.DOCKER_CONTEXT || readDockerConfig(env).currentContext;
  if (!name || name === 'default') return undefined;
  const id = createHash('sha256').update(name).digest('hex');
  const contexts = join(dockerConfigFolder(env), 'contexts');
  const [meta, tls] = [join(contexts, 'meta', id, 'meta.json'), join(contexts, 'tls', id, 'docker')];
  if (!existsSync(meta)) {
    // A config.json that was mounted only for its logins may name a context of the machine that it came from.
    if (!env.DOCKER_CONTEXT) return undefined;
    throw new Error(`DOCKER_CONTEXT is ${name}, but there is no such context. See: docker context ls`);
  }
  const { Endpoints } = JSON.parse(readFileSync(meta, 'utf8')) as { Endpoints: { docker: { Host: string } } };
  return { host: Endpoints.docker.Host, certificates: existsSync(tls) ? tls : undefined };
}

function pem(folder: string, name: string): Buffer {
  try {
    return readFileSync(join(folder, name));
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw new Error(`TLS to Docker needs ${join(folder, name)} (${code}). Check DOCKER_CERT_PATH.`, { cause });
  }
}

/** Reads `DOCKER_HOST` and its TLS variables, or else the current context, as the `docker` command does. */
export function dockerEndpoint(env: NodeJS.ProcessEnv): Endpoint {
  const given = env.DOCKER_HOST?.trim();
  const secure = env.DOCKER_TLS_VERIFY || env.DOCKER_TLS;
  const { host, certificates } = given
    ? { host: given, certificates: secure && (env.DOCKER_CERT_PATH || dockerConfigFolder(env)) }
    : (fromContext(env) ?? { host: `unix://${defaultSocket(env)}` });
  if (host.startsWith('unix://')) {
    const socketPath = host.slice('unix://'.length) || SYSTEM_SOCKET;
    return { label: host, local: true, options: { ...UNSET, ...NO_TLS, protocol: 'http', socketPath } };
  }

  const url = URL.parse(host.includes('://') ? host : `tcp://${host}`);
  // The modem's SSH client accepts any host key, and every run's secrets go down this connection.
  if (url?.protocol === 'ssh:') {
    throw new Error(
      `Docker over ssh:// is not supported. Forward its socket with "ssh -NL /path/docker.sock:${SYSTEM_SOCKET} ${url.hostname}", ` +
        'and set DOCKER_HOST to unix:///path/docker.sock.',
    );
  }
  if (!url?.hostname || url.protocol !== 'tcp:') {
    throw new Error('DOCKER_HOST must look like unix:///var/run/docker.sock or tcp://host:2376.');
  }
  const remote = { label: `tcp://${url.host}`, local: false };
  const base = { ...UNSET, ...NO_TLS, host: url.hostname };
  if (!certificates) return { ...remote, options: { ...base, protocol: 'http', port: url.port || 2375 } };

  const [ca, cert, key] = ['ca.pem', 'cert.pem', 'key.pem'].map((name) => pem(certificates, name));
  return { ...remote, options: { ...base, ca, cert, key, protocol: 'https', port: url.port || 2376 } };
}
