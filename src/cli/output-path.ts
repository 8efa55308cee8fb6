import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

/** The path of a new file: `given` itself, or a dated name in it if it is a folder. `what` is such as "a backup". */
export function outputPath(given: string, stem: string, extension: string, what: string): string {
  const name = `${stem}-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}.${extension}`;
  const path = resolve(given, statSync(given, { throwIfNoEntry: false })?.isDirectory() ? name : '');
  if (existsSync(path)) throw new Error(`${path} exists, and ${what} never overwrites. Choose another name.`);
  const folder = given.endsWith('/') ? resolve(given) : dirname(path);
  if (!existsSync(folder)) throw new Error(`There is no folder ${folder}.`);
  return path;
}
