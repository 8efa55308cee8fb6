import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const STAND_IN = fileURLToPath(new URL('../../docker/stand-in/oz', import.meta.url));

function read(path) {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

/** The live processes whose `environ` or `cmdline` holds some text. */
export function processesWith(text, part = 'environ') {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.filter((pid) => read(`/proc/${pid}/${part}`).includes(text)).map(Number);
}

export function isAlive(pid) {
  return /\) [^ZX] /.test(read(`/proc/${pid}/stat`));
}

/** The path of a program on PATH. */
export function which(name) {
  return process.env.PATH.split(':')
    .map((folder) => `${folder}/${name}`)
    .find((path) => existsSync(path));
}
