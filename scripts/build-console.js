import { readFileSync, writeFileSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { build } from 'esbuild';
import { licencesOf } from './licences.js';

/** Bundles the browser app into dist/console/. */
export async function buildConsole(root) {
  const [source, built] = [join(root, 'src/console'), join(root, 'dist/console')];

  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [join(source, 'main.tsx'), join(source, 'icon.svg')],
    outdir: join(built, 'assets'),
    entryNames: '[name]-[hash]',
    loader: { '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    metafile: true,
    logLevel: 'warning',
  });

  // The page names main.js, main.css and icon.svg, which now have hashes in their names.
  let page = readFileSync(join(source, 'index.html'), 'utf8');
  for (const name of Object.keys(metafile.outputs).map((path) => basename(path)))
    page = page.replace(`/assets/${name.split('-')[0]}${extname(name)}`, `/assets/${name}`);
  writeFileSync(join(built, 'index.html'), page);

  writeFileSync(join(built, 'licences.txt'), licencesOf(root, metafile));
}
