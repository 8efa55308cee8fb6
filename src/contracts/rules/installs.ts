import { allOf, always, anyOf, type Matcher, withFlag, withNoVerb, withoutFlag, withVerb } from './matchers.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { jsValueFlags, UV_VALUE_FLAGS } from './shell/wrappers.js';

/** A plain `npx tsc` runs what is already installed. The forms that match here ask for a download. */
function npxDownloads(args: string[]): boolean {
  const options = new Options(args, '-p --package', { stopAtOperand: true });
  if (options.has('--no --no-install --offline')) return false;
  return options.has('-y --yes -p --package') || /.@[^/]*$|^create-/.test(options.operands[0] ?? '');
}

const JS_INSTALLS = 'install i in add ci clean-install install-test it cit update up upgrade dlx create global/add';
const javascript = anyOf(
  withVerb(JS_INSTALLS),
  ({ operands }) => operands[0] === 'init' && operands.length > 1,
  ({ args }) => among('exec x', args[0]) && npxDownloads(args.slice(1)),
);

const dotnetAddsPackage: Matcher = ({ operands }) => operands[0] === 'add' && operands.includes('package');

const MANAGERS = byName<[Matcher, valueFlags?: string]>({
  'apt apt-get aptitude': [
    withVerb('install reinstall upgrade dist-upgrade full-upgrade build-dep satisfy'),
    '-o -t -c',
  ],
  'yum dnf microdnf tdnf zypper': [
    withVerb('install in reinstall localinstall groupinstall group/install module/install update up upgrade builddep'),
  ],
  apk: [withVerb('add upgrade'), '-X -p --repository'],
  dpkg: [withFlag('-i --install --unpack')],
  rpm: [allOf(withFlag('-i -U -F --install --upgrade'), withoutFlag('-q --query'))],
  'pacman yay paru': [allOf(withFlag('-S -U --sync --upgrade'), withoutFlag('-s -i -l -p --search --info'))],
  'brew port snap flatpak pkg opkg choco winget scoop': [withVerb('install reinstall upgrade refresh bundle')],
  'nix-env': [withFlag('-i -u --install --upgrade')],
  'nix-shell': [withFlag('-p --packages')],
  nix: [withVerb('profile/install profile/add shell')],
  npm: [javascript, jsValueFlags('npm')],
  'pnpm bun': [javascript, jsValueFlags('pnpm')],
  yarn: [anyOf(javascript, withNoVerb), jsValueFlags('yarn')],
  'npx bunx': [({ args }) => npxDownloads(args)],
  'uvx pnpx easy_install ensurepip cpanm cpan emerge gdebi pip-sync': [always],
  'corepack deno': [withVerb('install add prepare use')],
  pip: [withVerb('install'), '--python --proxy --cache-dir --log --timeout'],
  pipx: [withVerb('install reinstall inject upgrade upgrade-all run')],
  uv: [
    anyOf(
      withVerb('add sync pip/install pip/sync tool/install tool/run tool/upgrade python/install'),
      withFlag('--with --with-requirements'),
    ),
    UV_VALUE_FLAGS,
  ],
  'poetry pipenv pdm rye pixi': [withVerb('install add update sync self/add global/install'), '-C --directory'],
  'conda mamba micromamba': [withVerb('install create update upgrade env/create env/update')],
  python: [({ operands: [file, verb] }) => file?.endsWith('setup.py') === true && among('install develop', verb)],
  'gem cabal stack opam luarocks pecl nimble vcpkg conan': [withVerb('install')],
  'bundle bundler': [anyOf(withVerb('install add update'), withNoVerb)],
  cargo: [withVerb('install binstall add')],
  rustup: [withVerb('install update toolchain/install component/add target/add')],
  go: [withVerb('install get mod/download'), '-C'],
  composer: [withVerb('install i require update create-project global/require'), '-d --working-dir'],
  'dotnet nuget': [anyOf(withVerb('install restore tool/install workload/install package/add'), dotnetAddsPackage)],
  'nvm fnm asdf mise pyenv rbenv rvm sdk volta pod playwright cypress': [withVerb('install install-deps plugin/add')],
  'dart flutter': [withVerb('pub/get pub/add')],
  spacy: [withVerb('download')],
  'R Rscript': [({ args }) => args[1] === 'INSTALL' || args.some((arg) => arg.startsWith('install.packages('))],
  mix: [withVerb('deps.get archive.install')],
  'gh helm': [withVerb('extension/install plugin/install')],
  'make ninja': [({ operands }) => operands.includes('install'), '-C -f'],
  cmake: [withFlag('--install')],
});

/** The flags with which a program installs nothing. */
function dryRunFlags(program: string): string {
  const usual = '--help --version --dry-run';
  if (program.startsWith('apt')) return `${usual} -h -s --simulate`;
  if (program === 'make') return `${usual} -h -n`;
  // The -h of rpm shows progress.
  return program === 'rpm' ? usual : `${usual} -h`;
}

/** Returns the reason if a command installs software. */
export function installs({ program, args, scriptFrom }: ShellCommand): string | undefined {
  if (scriptFrom.some((source) => among('curl wget', source))) return `${program} runs a downloaded script`;
  const [matches, valueFlags] = MANAGERS.get(program) ?? [];
  if (!matches) return undefined;
  // After a runner's first operand, the flags belong to the program that it runs.
  const options = new Options(args, valueFlags, { stopAtOperand: among('npx bunx uvx pnpx', program) });
  return !options.has(dryRunFlags(program)) && matches(options) ? `${program} installs packages` : undefined;
}
