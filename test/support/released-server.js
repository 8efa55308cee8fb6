import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** The commit of version 0.1.0. */
const RELEASE = 'c6eb9cf2630520792f9b280eede314c30edc8cee';
const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

function unpackRelease(folder) {
  const archive = join(folder, 'release.tar');
  const git = spawnSync('git', ['archive', '--output', archive, RELEASE], { cwd: CHECKOUT, encoding: 'utf8' });
  if (git.status !== 0) {
    throw new Error(
      `This test needs the released commit ${RELEASE} from the repository's history. ` +
        `In a shallow clone, run \`git fetch --unshallow\`. The cause: ${git.error?.message ?? git.stderr.trim()}`,
    );
  }
  execFileSync('tar', ['-xf', archive, '-C', folder]);
}

/**
 * Builds the released server, without its console, against today's dependencies. Gives a function that starts it, as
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
  await build({ absWorkingDir: folder, entryPoints, outdir: 'dist', platform: 'node', target: 'node20.20' });
  const load = (path) => import(pathToFileURL(join(folder, path)));
  await load('scripts/build-proxy.js');
  return (await load('dist/demo/server-process.js')).startServer;
}
