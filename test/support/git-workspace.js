import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runWithChannel } from '#src/engine/host/commands.js';
import { Masker } from '#src/runs/secrets/masker.js';
import { emptyBaseline, observe, startFolderOf, withNewRepositories } from '#src/workspaces/baseline.js';
import { captureDiff } from '#src/workspaces/diff/capture.js';
import { fingerprintOf, takeSnapshot } from '#src/workspaces/snapshot.js';
import { WorkspaceShell } from '#src/workspaces/workspace-shell.js';
import { which } from './host-machine.js';

const TOOLS = 'cat date grep head mkdir mktemp readlink rm sha256sum stat'.split(' ');
const busybox = process.env.BUSYBOX ?? which('busybox');
/** Root is never refused anything, so its tests drop the rights that let it read every file. */
const AS_USER = process.getuid() === 0 ? [which('setpriv'), '--bounding-set=-dac_override,-dac_read_search'] : [];
const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((who) => [
      [`GIT_${who}_NAME`, 'Oz'],
      [`GIT_${who}_EMAIL`, 'oz@example.com'],
    ]),
  ),
};

const own = (names) => names.map((name) => [name, which(name)]);
/** Each gives the programs of an image, by name. */
export const IMAGES = {
  dash: () => [...own([...TOOLS, 'git']), ['sh', which('dash')]],
  bash: () => [...own([...TOOLS, 'git']), ['sh', which('bash')]],
  busybox: () => [...['sh', ...TOOLS].map((name) => [name, busybox]), ...own(['git'])],
  'no git': () => [...own(TOOLS), ['sh', which('dash')]],
};

const SEED = `git init -qb main origin && cd origin && mkdir src test && seq 1 30 >src/a.js && seq 1 5 >test/a.js &&
  echo node_modules >.gitignore && git add . && git commit -qm Begin && git config receive.denyCurrentBranch ignore &&
  git config uploadpack.allowFilter true`;
export const CLONE = 'git clone -q --filter=tree:0 "file://$ORIGIN" shop';

/** The real script and real git, on a folder of this machine. `$ORIGIN` is a repository to clone. */
export class GitWorkspace {
  baseline = emptyBaseline(Math.floor(Date.now() / 1000));
  #digests = new Map();

  constructor(t, image = 'dash') {
    this.folder = mkdtempSync(join(tmpdir(), 'git-workspace-'));
    for (const name of ['bin', 'path']) mkdirSync((this[name] = join(this.folder, name)));
    for (const [name, program] of IMAGES[image]()) symlinkSync(program, join(this.bin, name));
    this.sh(`cd .. && ${SEED}`);
    t.teardown(() => {
      execFileSync('chmod', ['-R', 'u+rwX', this.folder]);
      rmSync(this.folder, { recursive: true });
    });
  }

  /** A workspace with a clone in `shop`. With `hook`, its baseline is taken as at a first hook, after `setUp`. */
  static async cloned(t, { image, hook = true, setUp = 'true' } = {}) {
    const workspace = new GitWorkspace(t, image);
    workspace.sh(`${CLONE} && cd shop && ${setUp}`);
    if (hook) await workspace.observe('first_hook');
    return workspace;
  }

  sh(script, input) {
    const env = { PATH: process.env.PATH, ORIGIN: join(this.folder, 'origin'), ...GIT_ENV };
    return execFileSync('sh', ['-ec', script], { cwd: this.path, env, input, encoding: 'latin1', stdio: 'pipe' });
  }

  observe(taken) {
    return this.view(async ({ shell, snapshot }) => {
      const more =
        taken === 'launch' ? { fromImage: new Set(snapshot.files.keys()) } : { folder: startFolderOf(snapshot) };
      this.baseline = await observe(shell, snapshot, { ...this.baseline, taken, ...more });
    });
  }

  view(use) {
    const exec = (_sandbox, [, ...command]) =>
      runWithChannel([...AS_USER, join(this.bin, 'sh'), ...command], {
        cwd: this.path,
        env: { PATH: this.bin, ...GIT_ENV },
      });
    return WorkspaceShell.during({ engine: { sandboxes: { exec } }, sandbox: '', timeout: 60_000 }, async (shell) => {
      const snapshot = await takeSnapshot(shell, this.#digests);
      return use({ shell, snapshot, baseline: await withNewRepositories(shell, snapshot, this.baseline) });
    });
  }

  fingerprint() {
    return this.view(({ snapshot }) => fingerprintOf(snapshot));
  }

  diff({ secrets = [], limit = 2 ** 24 } = {}) {
    return this.view((view) => captureDiff(view, new Masker(secrets), limit));
  }
}
