import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { UV_VALUED } from './shell/wrappers.js';
import { bare, flagged, type Test, valuedFor, verbs } from './verbs.js';

const either =
  (...tests: Test[]): Test =>
  (options, args) =>
    tests.some((test) => test(options, args));

/** A bare `npx tsc` runs what is there. These forms ask for a download. */
const fetches: Test = (_, args) => {
  const options = new Options(args, '-p --package', true);
  if (options.has('--no --no-install --offline')) return false;
  return options.has('-y --yes -p --package') || /.@[^/]*$|^create-/.test(options.operands[0] ?? '');
};
const JS = 'install i in add ci clean-install install-test it cit update up upgrade dlx create global/add';
const javascript = either(
  verbs(JS),
  ({ operands }) => operands[0] === 'init' && operands.length > 1,
  (options, args) => among('exec x', args[0]) && fetches(options, args.slice(1)),
);

const MANAGERS = byName<[Test, valued?: string]>({
  'apt apt-get aptitude': [verbs('install reinstall upgrade dist-upgrade full-upgrade build-dep satisfy'), '-o -t -c'],
  'yum dnf microdnf tdnf zypper': [
    verbs('install in reinstall localinstall groupinstall group/install module/install update up upgrade builddep'),
  ],
  apk: [verbs('add upgrade'), '-X -p --repository'],
  dpkg: [flagged('-i --install --unpack')],
  rpm: [(options) => !options.has('-q --query') && options.has('-i -U -F --install --upgrade')],
  'pacman yay paru': [
    (options) => options.has('-S -U --sync --upgrade') && !options.has('-s -i -l -p --search --info'),
  ],
  'brew port snap flatpak pkg opkg choco winget scoop': [verbs('install reinstall upgrade refresh bundle')],
  'nix-env': [flagged('-i -u --install --upgrade')],
  'nix-shell': [flagged('-p --packages')],
  nix: [verbs('profile/install profile/add shell')],
  npm: [javascript, valuedFor('npm')],
  'pnpm bun': [javascript, valuedFor('pnpm')],
  yarn: [either(javascript, bare), valuedFor('yarn')],
  'npx bunx': [fetches],
  'uvx pnpx easy_install ensurepip cpanm cpan emerge gdebi pip-sync': [() => true],
  'corepack deno': [verbs('install add prepare use')],
  pip: [verbs('install'), '--python --proxy --cache-dir --log --timeout'],
  pipx: [verbs('install reinstall inject upgrade upgrade-all run')],
  uv: [
    either(
      verbs('add sync pip/install pip/sync tool/install tool/run tool/upgrade python/install'),
      flagged('--with --with-requirements'),
    ),
    UV_VALUED,
  ],
  'poetry pipenv pdm rye pixi': [verbs('install add update sync self/add global/install'), '-C --directory'],
  'conda mamba micromamba': [verbs('install create update upgrade env/create env/update')],
  python: [({ operands: [file, verb] }) => file?.endsWith('setup.py') === true && among('install develop', verb)],
  'gem cabal stack opam luarocks pecl nimble vcpkg conan': [verbs('install')],
  'bundle bundler': [either(verbs('install add update'), bare)],
  cargo: [verbs('install binstall add')],
  rustup: [verbs('install update toolchain/install component/add target/add')],
  go: [verbs('install get mod/download'), '-C'],
  composer: [verbs('install i require update create-project global/require'), '-d --working-dir'],
  'dotnet nuget': [
    either(verbs('install restore tool/install workload/install package/add'), ({ operands }) =>
      operands[0] === 'add' ? operands.includes('package') : false,
    ),
  ],
  'nvm fnm asdf mise pyenv rbenv rvm sdk volta pod playwright cypress': [verbs('install install-deps plugin/add')],
  'dart flutter': [verbs('pub/get pub/add')],
  spacy: [verbs('download')],
  'R Rscript': [(_, args) => args[1] === 'INSTALL' || args.some((arg) => arg.startsWith('install.packages('))],
  mix: [verbs('deps.get archive.install')],
  'gh helm': [verbs('extension/install plugin/install')],
  'make ninja': [({ operands }) => operands.includes('install'), '-C -f'],
  cmake: [flagged('--install')],
});

/** How a command installs software, if it does. */
export function installs({ program, args, scriptFrom }: ShellCommand): string | undefined {
  if (scriptFrom.some((maker) => among('curl wget', maker))) return `${program} runs a downloaded script`;
  const [test, valued] = MANAGERS.get(program) ?? [];
  if (!test) return undefined;
  const options = new Options(args, valued);
  // After a runner's first operand, the flags are those of what it runs.
  const own = among('npx bunx uvx pnpx', program) ? new Options(args, valued, true) : options;
  const inert = `${program === 'rpm' ? '' : '-h'} --help --version --dry-run${program.startsWith('apt') ? ' -s --simulate' : program === 'make' ? ' -n' : ''}`;
  return !own.has(inert) && test(options, args) ? `${program} installs packages` : undefined;
}
