// Builds dist/ from src/. It only strips the types, which is quick enough to do before every test run.
// `npm run typecheck` checks them.
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { buildConsole } from './build-console.js';
import { buildProxy } from './build-proxy.js';
import { buildTypebox, useTypeboxBundle } from './build-typebox.js';

const root = fileURLToPath(new URL('..', import.meta.url));

async function buildServer() {
  const sources = readdirSync(join(root, 'src'), { recursive: true }).filter(
    (path) => path.endsWith('.ts') && !path.startsWith('console/'),
  );
  await build({
    absWorkingDir: root,
    entryPoints: sources.map((path) => join('src', path)),
    outdir: 'dist',
    platform: 'node',
    target: 'node26',
    plugins: [useTypeboxBundle],
    sourcemap: true,
    sourcesContent: false,
    logLevel: 'warning',
  });
  chmodSync(join(root, 'dist/cli/main.js'), 0o755);
}

rmSync(join(root, 'dist'), { recursive: true, force: true });
await Promise.all([buildServer(), buildConsole(root), buildProxy(root), buildTypebox(root)]);
