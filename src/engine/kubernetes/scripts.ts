import { readFileSync } from 'node:fs';

/** The command that runs one of the scripts in docker/kubernetes/ with some arguments. */
export function script(name: string, args: string[], shell = ['/bin/sh']): string[] {
  const text = readFileSync(new URL(`../../../docker/kubernetes/${name}`, import.meta.url), 'utf8');
  return [...shell, '-c', text.replace(/^\s*#.*\n/gm, ''), 'sh', ...args];
}
