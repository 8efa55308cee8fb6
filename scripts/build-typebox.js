import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { licencesOf } from './licences.js';

// TypeBox has about 700 modules. As one file, it loads faster and takes 5 MB less memory.

const PARTS = ['typebox', 'typebox/value', 'typebox/compile'];
const IMPORT = new RegExp(`from '(${PARTS.join('|')})';`, 'g');

export async function buildTypebox(root) {
  const { metafile } = await build({
    absWorkingDir: root,
    stdin: { contents: PARTS.map((part) => `export * from '${part}';`).join('\n'), resolveDir: root },
    outfile: 'dist/typebox/bundle.js',
    bundle: true,
    format: 'esm',
    minify: true,
    lineLimit: 120,
    platform: 'node',
    target: 'node26',
    metafile: true,
    logLevel: 'warning',
  });
  writeFileSync(join(root, 'dist/typebox/licences.txt'), licencesOf(root, metafile));
}

/** An esbuild plugin that points the server's imports of TypeBox at that file. */
export const useTypeboxBundle = {
  name: 'use-typebox-bundle',
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(IMPORT, "from '#src/typebox/bundle.js';"),
      loader: 'ts',
    }));
  },
};
