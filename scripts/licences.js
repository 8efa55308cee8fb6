import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

/** A bundle holds copies of libraries, whose licences must go with it. `metafile` is esbuild's. */
export function licencesOf(root, metafile) {
  const libraries = new Set(
    Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const licences = [...libraries].map((library) => {
    const file = readdirSync(join(root, library)).find((name) => /^licen[cs]e/i.test(name));
    return `${basename(library)}\n\n${readFileSync(join(root, library, file), 'utf8')}`;
  });
  return licences.join('\n\n');
}
