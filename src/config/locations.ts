import { resolve } from 'node:path';
import envPaths from 'env-paths';

/** The data folder: the one named, or the user's state folder. */
export function dataFolder(named: string | undefined): string {
  const paths = envPaths('oz-runtime', { suffix: '' });
  // On Linux, what env-paths calls the log folder is the XDG state folder.
  return resolve(named ?? (process.platform === 'linux' ? paths.log : paths.data));
}

export const TOKEN_FILE = 'token';
/** Holds the URL of the server that is using the folder, for the command line to find. */
export const URL_FILE = 'url';
