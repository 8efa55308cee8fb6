import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { pushed } from './cluster.js';

/** Builds and pushes an image with busybox and this machine's Node, which is about 100 MB. */
export function nodeImage(name, { files, changes } = {}) {
  const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/(?<=\s)\/\S+/g);
  const node = Object.fromEntries(libraries.map((path) => [path.slice(1), readFileSync(path)]));
  return pushed(name, { files: { ...node, 'usr/local/bin/node': readFileSync(process.execPath), ...files }, changes });
}
