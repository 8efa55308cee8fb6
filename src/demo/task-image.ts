import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { buildImage, type Files } from './images.js';

/** The programs that agents and the runtime's scripts use. As in Debian's image, there is no wget or ps. */
const PROGRAMS =
  `awk base64 basename bash cat chmod chown cmp cp cut date dd diff dirname du env find git grep gzip head
  id ln ls mkdir mkfifo mktemp mv od readlink realpath rm rmdir sed seq sh sha256sum sleep sort stat tail tar tee timeout
  touch tr true false uname uniq wc xargs yes npm`.split(/\s+/);

/** The shell scripts behind `git submodule`. */
const GIT_SCRIPTS = ['git-submodule', 'git-sh-setup', 'git-sh-i18n'];

/** The user, other than root, that the image has. */
export const TASK_USER = 'dev';

const linkTo = (linkname: string): Files[string] => ({ type: 'symlink', linkname });

/** As in Debian, /bin is a link to /usr/bin. */
const inImage = (path: string): string => path.replace(/^\/bin\//, '/usr/bin/').slice(1);

function realPathsOf(programs: string[]): Map<string, string> {
  const found = execFileSync('bash', ['-c', 'for name; do type -P "$name" || echo; done', '-', ...programs]);
  const paths = found.toString().split('\n');
  return new Map(
    programs.map((name, index) => {
      const path = paths[index];
      if (!path)
        throw new Error(`The task image is made from this machine's programs, and ${name} is not on the PATH.`);
      return [name, realpathSync(path)];
    }),
  );
}

export function librariesOf(programs: string[]): string[] {
  // ldd fails for a script or a static program, and still lists the libraries of the rest.
  const { stdout } = spawnSync('ldd', programs, { encoding: 'utf8' });
  return (stdout.match(/\/\S+(?= \(0x)/g) ?? []).map((path) => resolve(path));
}

function filesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

function taskImageFiles(): Files {
  const programs = realPathsOf(PROGRAMS).set('node', realpathSync(process.execPath));
  const gitHelpers = execFileSync('git', ['--exec-path'], { encoding: 'utf8' }).trim();
  const executables = [...programs.values(), join(gitHelpers, 'git-remote-http')];
  const npmFolder = dirname(dirname(programs.get('npm') ?? ''));
  const copied = new Set([...executables, ...librariesOf(executables), ...filesUnder(npmFolder)]);
  return {
    bin: linkTo('usr/bin'),
    'run/': { type: 'directory', mode: 0o755 },
    'var/run': linkTo('/run'),
    'tmp/': { type: 'directory', mode: 0o1777 },
    'root/': { type: 'directory', mode: 0o700 },
    [`home/${TASK_USER}/`]: { type: 'directory', mode: 0o755, uid: 1000, gid: 1000 },
    'usr/share/git-core/templates/': { type: 'directory', mode: 0o755 },
    'etc/passwd': `root:x:0:0::/root:/bin/bash\n${TASK_USER}:x:1000:1000::/home/${TASK_USER}:/bin/bash\n`,
    'etc/group': `root:x:0:\n${TASK_USER}:x:1000:\n`,
    ...Object.fromEntries(
      GIT_SCRIPTS.map((name) => [inImage(join(gitHelpers, name)), readFileSync(join(gitHelpers, name))]),
    ),
    [inImage(join(gitHelpers, 'git-remote-https'))]: linkTo('git-remote-http'),
    // Each program keeps its path, since it may look for its files from there. One in /usr/bin overwrites its own link.
    ...Object.fromEntries([...programs].map(([name, path]) => [`usr/bin/${name}`, linkTo(`/${inImage(path)}`)])),
    ...Object.fromEntries([...copied].map((path) => [inImage(path), readFileSync(path)])),
  };
}

/** Makes a task image like a user's from this machine's own files: glibc, bash, coreutils, git, Node and npm. */
export function buildTaskImage(name: string, user: 'root' | typeof TASK_USER): Promise<string> {
  const changes = [`USER ${user}`, 'ENV PATH=/usr/local/bin:/usr/bin:/bin', 'ENV npm_config_update_notifier=false'];
  return buildImage(name, { busybox: false, files: taskImageFiles(), changes });
}
