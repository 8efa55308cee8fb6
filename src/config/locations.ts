import { join, resolve } from 'node:path';
import envPaths from 'env-paths';

/** The data folder: the one named, or the user's state folder. */
export function dataFolder(named: string | undefined): string {
  const paths = envPaths('oz-runtime', { suffix: '' });
  // On Linux, what env-paths calls the log folder is the XDG state folder.
  return resolve(named ?? (process.platform === 'linux' ? paths.log : paths.data));
}

/** Fills in the defaults of `data_dir` and `key_file`. */
export function storagePaths(dataDir?: string, keyFile?: string): { data_dir: string; key_file: string } {
  const data_dir = dataFolder(dataDir);
  return { data_dir, key_file: keyFile ?? join(data_dir, 'seal.key') };
}

export const TOKEN_FILE = 'token';
/** Holds the URL of the server that is using the folder, for the command line to find. */
export const URL_FILE = 'url';

/** The settings that a command needs to find a server on this machine and to authenticate with it. */
export interface LocalServer {
  data_dir: string;
  key_file: string;
  listen?: string;
  token?: string;
  tls_cert?: string;
}

/**
 * Reads just those settings. The whole schema is slow to load, and would refuse an operator's shell for lacking
 * variables that only the server has.
 */
export async function localServer(env: NodeJS.ProcessEnv): Promise<LocalServer> {
  const path = env.OZ_RUNTIME_CONFIG?.trim();
  const file = Object.fromEntries(path ? (await import('./yaml-file.js')).fileEntries(path) : []);
  const setting = (key: keyof LocalServer): string | undefined =>
    [env[`OZ_RUNTIME_${key.toUpperCase()}`], file[key]]
      .map((value) => (typeof value === 'string' ? value.trim() : ''))
      .find(Boolean);

  return {
    ...storagePaths(setting('data_dir'), setting('key_file')),
    listen: setting('listen'),
    token: setting('token'),
    tls_cert: setting('tls_cert'),
  };
}
