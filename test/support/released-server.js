import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** The commit of version 0.1.0. */
const RELEASE = 'c6eb9cf2630520792f9b280eede314c30edc8cee';
const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

/** A shallow clone or an unpacked archive lacks the release, and then the test file is skipped, and says so. */
export function skipWithoutRelease() {
  if (spawnSync('git', ['cat-file', '-e', RELEASE], { cwd: CHECKOUT }).status === 0) return;
  const why = `needs the commit ${RELEASE} in the checkout's history, which \`git fetch --unshallow\` gets`;
  console.log(`TAP version 14\n1..0 # SKIP ${why}`);
  console.error(`Skipped ${process.argv[1]}: it ${why}.`);
  process.exit(0);
}

function unpackRelease(folder) {
  const archive = join(folder, 'release.tar');
  execFileSync('git', ['archive', '--output', archive, RELEASE], { cwd: CHECKOUT });
  execFileSync('tar', ['-xf', archive, '-C', folder]);
}

/**
 * Builds the released server, without its console, against today's dependencies. `@fastify/cookie` is kept among the
 * development ones for it alone. Gives a function that starts it, as
 * `spawnServer` starts today's.
 */
export async function buildReleasedServer(t) {
  const folder = mkdtempSync(join(process.env.RIG ?? tmpdir(), 'release-'));
  t.teardown(() => rmSync(folder, { recursive: true }));
  unpackRelease(folder);
  symlinkSync(join(CHECKOUT, 'node_modules'), join(folder, 'node_modules'));
  const entryPoints = readdirSync(join(folder, 'src'), { recursive: true })
    .filter((path) => path.endsWith('.ts') && !path.startsWith('console/'))
    .map((path) => join('src', path));
  await build({ absWorkingDir: folder, entryPoints, outdir: 'dist', platform: 'node', target: 'node26' });
  const load = (path) => import(pathToFileURL(join(folder, path)));
  await load('scripts/build-proxy.js');
  return (await load('dist/demo/server-process.js')).startServer;
}
