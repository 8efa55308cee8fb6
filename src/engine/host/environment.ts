import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { EngineUnavailable } from '../errors.js';

const BASICS = /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LANGUAGE|LC_[A-Z]+)$/;
const PROXIES = /^(https?|all|no)_proxy$/i;
const AUTHORITIES = /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(CURL|REQUESTS)_CA_BUNDLE|GIT_SSL_CAINFO)$/;

/** What a sandbox inherits from the server. Only listed names pass, so that no token can. */
export function inheritedFrom(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const passes = (name: string): boolean => [BASICS, PROXIES, AUTHORITIES].some((names) => names.test(name));
  return Object.fromEntries(Object.entries(env).filter(([name]) => passes(name)));
}

function faultOf(path: string): string | undefined {
  try {
    if (!statSync(path).isFile()) return 'is not a file';
    accessSync(path, constants.X_OK);
    return undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EACCES' ? 'is not executable' : 'does not exist';
  }
}

/** The absolute path of the Oz CLI that OZ_BIN names, as a path or as a command on PATH. */
export function findCli({ OZ_BIN, PATH = '' }: NodeJS.ProcessEnv): string {
  const named = OZ_BIN?.trim();
  const fix = 'Set OZ_BIN to the path of the Oz CLI.';
  if (!named) throw new EngineUnavailable(`The host engine has no program to run. ${fix}`);
  const isPath = named.includes('/');
  const candidates = isPath ? [resolve(named)] : PATH.split(delimiter).map((folder) => resolve(folder, named));
  const found = candidates.find((path) => !faultOf(path));
  if (found) return found;
  throw new EngineUnavailable(`OZ_BIN is ${named}, which ${isPath ? faultOf(named) : 'is not on PATH'}. ${fix}`);
}
