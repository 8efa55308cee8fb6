import { allOf, always, anyOf, type Matcher, withFlag, withNoVerb, withoutFlag, withVerb } from './matchers.js';
import { among, byName, Options } from './shell/options.js';
import { takesOnlyData } from './shell/programs.js';
import type { ShellCommand } from './shell/reader.js';
import { jsValueFlags, UV_VALUE_FLAGS } from './shell/wrappers.js';

/** A plain `npx tsc` runs what is already installed. The forms that match here ask for a download. */
function npxDownloads(args: string[]): boolean {
  const options = new Options(args, '-p --package', { stopAtOperand: true });
  if (options.has('--no --no-install --offline')) return false;
  return options.has('-y --yes -p --package') || /.@[^/]*$|^create-/.test(options.operands[0] ?? '');
}

/** In any language's package manager, these verbs add or change packages, if only as a side effect. */
const CHANGES_PACKAGES =
  'install reinstall add update upgrade sync dedupe fetch vendor self/update self/add self-update';
const withInstallVerb = (more = ''): Matcher => withVerb(`${CHANGES_PACKAGES} ${more}`);

const JS_INSTALLS = `i in ins inst insta instal isntall a ci ic clean-install install-clean install-test it install-ci-test cit sit up udpate
  upgrade-interactive ddp audit/fix link ln dlx create global/add global/upgrade workspaces/focus set/version plugin/import env/use`;
const javascript = anyOf(
  withInstallVerb(JS_INSTALLS),
  allOf(withVerb('audit'), withFlag('--fix')),
  ({ operands }) => operands[0] === 'init' && operands.length > 1,
  (options) => npxDownloads(options.argsAfter('exec x') ?? []),
);

const goRunsVersion: Matcher = ({ operands: [verb, path = ''] }) => verb === 'run' && path.includes('@');

/** A program that is not listed installs if its verb says so. */
const saysInstall = anyOf(
  withVerb(`install reinstall self-update plugin/install plugins/install plugin/add plugins/add extension/install extension/add
    package/install package/add packages/install tool/install components/install collection/install role/install deps/install krew/install`),
  withFlag('--install-extension'),
);
/** For these, `install` builds the project or sets up git's hooks. */
const INSTALLS_NO_PACKAGE = 'mvn mvnw gradle gradlew husky lefthook';

const dotnetAddsPackage: Matcher = ({ operands }) => operands[0] === 'add' && operands.includes('package');

export const MANAGERS = byName<[Matcher, valueFlags?: string]>({
  'apt apt-get aptitude': [
    withVerb('install reinstall upgrade dist-upgrade full-upgrade build-dep satisfy'),
    '-o -t -c',
  ],
  'yum dnf microdnf tdnf zypper': [
    withVerb(`install in reinstall localinstall groupinstall group/install module/install update up upgrade builddep downgrade
 swap distro-sync dup dist-upgrade patch`),
  ],
  apk: [withVerb('add upgrade fix'), '-X -p --repository'],
  dpkg: [withFlag('-i --install --unpack')],
  rpm: [allOf(withFlag('-i -U -F --install --upgrade'), withoutFlag('-q --query'))],
  'pacman yay paru': [allOf(withFlag('-S -U --sync --upgrade'), withoutFlag('-s -i -l -p --search --info'))],
  'brew port snap flatpak pkg opkg choco winget scoop': [withVerb('install reinstall upgrade refresh bundle')],
  'nix-env': [withFlag('-i -u --install --upgrade')],
  'nix-shell': [withFlag('-p --packages')],
  nix: [withVerb('profile/install profile/add profile/upgrade shell run')],
  npm: [javascript, jsValueFlags('npm')],
  'pnpm bun': [javascript, jsValueFlags('pnpm')],
  yarn: [anyOf(javascript, withNoVerb), jsValueFlags('yarn')],
  'npx bunx': [({ args }) => npxDownloads(args)],
  'uvx pnpx easy_install ensurepip cpanm cpan emerge gdebi pip-sync': [always],
  'corepack deno': [withInstallVerb('i prepare use up cache')],
  pip: [withVerb('install'), '--python --proxy --cache-dir --log --timeout'],
  pipx: [withInstallVerb('inject upgrade-all reinstall-all install-all run')],
  uv: [
    anyOf(
      withInstallVerb('pip/install pip/sync tool/install tool/run tool/upgrade python/install'),
      withFlag('--with --with-requirements'),
    ),
    UV_VALUE_FLAGS,
  ],
  'poetry pipenv pdm rye pixi': [withInstallVerb('global/install'), '-C --directory'],
  'conda mamba micromamba hatch': [withInstallVerb('create env/create env/update')],
  python: [({ operands: [file, verb] }) => file?.endsWith('setup.py') === true && among('install develop', verb)],
  'gem cabal stack opam luarocks pecl nimble vcpkg conan pod carthage shards bower': [withInstallVerb('i bootstrap')],
  'bundle bundler': [anyOf(withInstallVerb('cache package pristine'), withNoVerb)],
  cargo: [withInstallVerb('binstall install-update')],
  rustup: [withVerb('install update toolchain/install component/add target/add')],
  go: [anyOf(withVerb('install get mod/download mod/tidy mod/vendor work/sync work/vendor'), goRunsVersion), '-C'],
  composer: [withInstallVerb('i u r req require create-project global/require global/update'), '-d --working-dir'],
  'dotnet nuget': [
    anyOf(
      withVerb(
        'install restore tool/install tool/update tool/restore workload/install workload/update workload/restore package/add new/install',
      ),
      dotnetAddsPackage,
    ),
  ],
  'nvm fnm asdf pyenv rbenv rvm sdk volta playwright cypress': [withInstallVerb('i install-deps plugin/add')],
  mise: [withInstallVerb('i use up plugin/add plugins/install')],
  'ng nx astro expo shadcn storybook': [withInstallVerb()],
  'pre-commit': [anyOf(withVerb('install-hooks'), withFlag('--install-hooks'))],
  swift: [withVerb('package/resolve package/update')],
  'dart flutter': [withVerb('pub/get pub/add pub/upgrade pub/downgrade upgrade ')],
  spacy: [withVerb('download')],
  'R Rscript': [({ args }) => args[1] === 'INSTALL' || args.some((arg) => arg.startsWith('install.packages('))],
  mix: [withVerb('deps.get deps.update archive.install escript.install local.hex local.rebar')],
  'gh helm': [
    withVerb(
      'extension/install extension/upgrade plugin/install plugin/update dependency/update dependency/build dep/up',
    ),
  ],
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
export function installs({ program, args, ownArgs, scriptFrom }: ShellCommand): string | undefined {
  if (scriptFrom.some((source) => among('curl wget', source))) return `${program} runs a downloaded script`;
  const [listed, valueFlags] = MANAGERS.get(program) ?? [];
  if (!listed && (takesOnlyData(program) || among(INSTALLS_NO_PACKAGE, program))) return undefined;
  const matches = listed ?? saysInstall;
  // After a runner's first operand, the flags belong to the program that it runs.
  const options = new Options(listed ? args : ownArgs, valueFlags, {
    stopAtOperand: among('npx bunx uvx pnpx', program),
  });
  return !options.has(dryRunFlags(program)) && matches(options) ? `${program} installs packages` : undefined;
}
