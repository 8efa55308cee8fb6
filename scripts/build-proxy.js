import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { licencesOf } from './licences.js';

/** The proxy runs in any image that has Node, so it is one file with its libraries inside. */
export async function buildProxy(root) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ['src/proxy/main.ts'],
    outfile: 'dist/proxy/bundle.cjs',
    bundle: true,
    minify: true,
    // proxy-chain tells its errors apart by their classes' names.
    keepNames: true,
    lineLimit: 120,
    platform: 'node',
    target: 'node26',
    metafile: true,
    logLevel: 'warning',
  });
  writeFileSync(join(root, 'dist/proxy/licences.txt'), licencesOf(root, metafile));
}
