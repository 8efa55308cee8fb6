import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { join } from 'node:path';
import { localServer, type LocalServer, TOKEN_FILE, URL_FILE } from '../../config/locations.js';
import { CommandError } from '../exit.js';
import { parseHttpUrl } from './http.js';

export interface ServerAccess {
  url: URL;
  token: string;
  tls?: RequestOptions;
}

function readDataFile(folder: string, name: string): string | undefined {
  try {
    return readFileSync(join(folder, name), 'utf8').trim();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    const advice = "Run this as the server's user, or set OZ_RUNTIME_URL and OZ_RUNTIME_TOKEN.";
    throw new CommandError('denied', `Cannot read ${join(folder, name)} (${code}). ${advice}`);
  }
}

/** The URL that a running server has left in its data folder. */
export function localUrl({ data_dir }: LocalServer): URL | undefined {
  return parseHttpUrl(readDataFile(data_dir, URL_FILE) ?? '');
}

/** Parses a server's URL from the user. A path is kept, for a proxy that serves the runtime under one. */
export function serverUrl(text: string, source: string): URL {
  const url = parseHttpUrl(text);
  if (url && !url.username && !url.password && !url.search) return url;
  throw new CommandError('usage', `${source} must look like http://127.0.0.1:8080, with no password or query.`);
}

export function routeUrl(server: URL, path: string): URL {
  return new URL(server.origin + server.pathname.replace(/\/+$/, '') + path);
}

/** Trusts exactly this certificate and skips the name check, since a certificate seldom names the local address. */
async function pinCertificate(path: string): Promise<RequestOptions> {
  const ca = readFileSync(path);
  const { fingerprint256 } = new (await import('node:crypto')).X509Certificate(ca);
  return {
    ca,
    allowPartialTrustChain: true,
    checkServerIdentity: (_host, presented) =>
      presented.fingerprint256 === fingerprint256 ? undefined : new Error(`its certificate is not the one in ${path}`),
  };
}

/** Finds the server's URL and token. The local token is sent only to the URL that the local server wrote. */
export async function findServer(env: NodeJS.ProcessEnv): Promise<ServerAccess> {
  const named = env.OZ_RUNTIME_URL?.trim() ? serverUrl(env.OZ_RUNTIME_URL, 'OZ_RUNTIME_URL') : undefined;
  const given = env.OZ_RUNTIME_TOKEN?.trim();
  if (named && given) return { url: named, token: given };

  const local = await localServer(env);
  const url = localUrl(local);
  if (named && named.href !== url?.href) {
    throw new CommandError('usage', `Set OZ_RUNTIME_TOKEN to a token for ${named.origin}.`);
  }
  if (!url) {
    const advice = 'Start one with `oz-runtime serve`, or set OZ_RUNTIME_URL and OZ_RUNTIME_TOKEN.';
    throw new CommandError('unreachable', `No server is running from ${local.data_dir}. ${advice}`);
  }
  const token = local.token ?? readDataFile(local.data_dir, TOKEN_FILE);
  if (!token) throw new CommandError('usage', 'Set OZ_RUNTIME_TOKEN: the server keeps no token in its data folder.');
  return {
    url,
    token,
    tls: url.protocol === 'https:' && local.tls_cert ? await pinCertificate(local.tls_cert) : undefined,
  };
}
