import { patchedFiles } from '../gate/hook-events.js';
import { gitWrites, readGit } from './git.js';
import { projectWrites } from './project-writes.js';
import { CURL_VALUE_FLAGS, downloadsOf, WGET_VALUE_FLAGS } from './shell/downloads.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { findRoots, inWorkspace, locate, outputOf } from './shell/values.js';

interface Write {
  /** Names the writer in messages. It quotes no argument, since one could be a secret. */
  by: string;
  /** An absolute path, or UNKNOWN. */
  path: string;
  /** `overwrites` and `deletes` call for a checkpoint. Git's writes are all `other`, as `riskOf` judges them. */
  effect: 'overwrites' | 'deletes' | 'other';
}

/** Returns the paths that a command writes to, as they are written in it. */
type Targets = (args: string[], command: ShellCommand) => string[];

function operands(valueFlags = '', skip = 0): Targets {
  return (args) => new Options(args, valueFlags).operands.slice(skip);
}

function valuesOf(flags: string, otherValueFlags = ''): Targets {
  return (args) => new Options(args, `${flags} ${otherValueFlags}`).values(flags);
}

const destination: Targets = (args, { program }) => {
  const options = new Options(args, '-t --target-directory -m -o -g -S --mode --owner --group --suffix');
  const all = options.operands;
  if (program === 'mv' || (program === 'install' && options.has('-d'))) return [...all, ...options.values('-t')];
  const linksHere = program === 'ln' && all.length === 1;
  const last = linksHere ? undefined : all.at(-1);
  return [options.value('-t --target-directory') ?? last ?? '.'];
};

const transfer: Targets = (args, { program }) => {
  const options = new Options(args, program === 'scp' ? '-i -o -P -F' : '-e --exclude --include --filter');
  const written = options.operands.slice(options.has('--remove-source-files') ? 0 : -1);
  return options.has('-n --dry-run') ? [] : written.filter((path) => !/^[^/]+:/.test(path));
};

/** For sed, perl and ruby, whose first operand is the script unless a flag gives it. */
const inPlace =
  (script: string, valued = ''): Targets =>
  (args) => {
    // Whatever follows -i in the same word is a suffix for the backup.
    const withoutSuffix = args.map((arg) => arg.replace(/^(-[0a-dg-hj-zE]{0,8}i).+/s, '$1'));
    const options = new Options(withoutSuffix, `${script} ${valued}`);
    return options.has('-i --in-place') ? options.operands.filter(Boolean).slice(options.has(script) ? 0 : 1) : [];
  };

const tar: Targets = ([first = '', ...rest]) => {
  const options = new Options([first.replace(/^(?!-)/, '-'), ...rest], '-f --file -C --directory --exclude');
  if (options.has('-x --extract')) return options.has('-O --to-stdout') ? [] : [options.value('-C --directory') ?? '.'];
  return options.has('-c -r -u --create --append --delete') ? options.values('-f --file') : [];
};

function unlessFlag(flags: string, targets: Targets): Targets {
  return (args, command) => (new Options(args).has(flags) ? [] : targets(args, command));
}

/** The value of an output flag, or else the working directory. */
function outputFlag(flag: string): Targets {
  return (args) => [new Options(args, flag).value(flag) ?? '.'];
}

const CURL_SIDE_FILES = '-D --dump-header -c --cookie-jar';
export const OVERWRITERS = byName<Targets>({
  'rm unlink rimraf del-cli trash trash-put srm wipe sponge dos2unix unix2dos': operands(),
  'shred truncate': operands('-s -n -r --size'),
  'vi vim nvim nano ed ex emacs': operands('-c'),
  rename: operands('', 1),
  tee: operands(),
  'cp mv install ln': destination,
  'rsync scp': transfer,
  dd: (args) => args.filter((arg) => arg.startsWith('of=')).map((arg) => arg.slice(3)),
  'sed gsed': inPlace('-e -f --expression --file'),
  'perl ruby': inPlace('-e -E', '-M -I -m -r'),
  yq: (args) => (new Options(args).has('-i --inplace --in-place') ? args.slice(-1) : []),
  'awk gawk': (args) => (args.includes('inplace') ? args.slice(-1) : []),
  sd: unlessFlag('-p --preview', operands('', 2)),
  sort: valuesOf('-o --output', '-k -t'),
  find: (args) => [
    ...(args.includes('-delete') ? findRoots(args) : []),
    ...args.filter((_, at) => among('-fprint -fprint0 -fprintf -fls', args[at - 1])),
  ],
  patch: unlessFlag('--dry-run', (args) => {
    const options = new Options(args, '-d -i -o -p --directory --input --output');
    return [options.value('-o --output') ?? options.operands[0] ?? options.value('-d --directory') ?? '.'];
  }),
  apply_patch: (args, { input }) => {
    const { paths } = patchedFiles(args[0] ?? input ?? '');
    return paths.length > 0 ? paths : ['.'];
  },
  tar,
  unzip: unlessFlag('-l -p -t -v -Z', outputFlag('-d')),
  'gzip gunzip bzip2 bunzip2 xz unxz zstd': unlessFlag('-c -l -t --stdout --list --test', operands()),
  curl: (args) => [...downloadsOf('curl', args), ...new Options(args, CURL_VALUE_FLAGS).values(CURL_SIDE_FILES)],
  wget: (args) => [...downloadsOf('wget', args), ...new Options(args, WGET_VALUE_FLAGS).values('-o --output-file')],
  openssl: valuesOf('-out -keyout'),
});

export const OTHER_WRITERS = byName<Targets>({
  'touch mkdir rmdir mkfifo': operands('-m -d -r -t --mode --date'),
  // A mode such as -x looks like a flag.
  'chmod chown chgrp': (args) => args.filter((arg) => !/^-[Rvfch]+$|^--/.test(arg)).slice(1),
  'zip venv virtualenv': (args) => new Options(args, '-p --python').operands.slice(0, 1),
  cmake: valuesOf('-B --build'),
  go: valuesOf('-o -coverprofile'),
  mktemp: (args, { cwd }) => [outputOf('mktemp', args, cwd, undefined) ?? '/tmp'],
  'split csplit': (args) => [new Options(args, '-a -b -l -n -C').operands[1] ?? '.'],
  'gcc g++ cc c++ clang clang++ rustc': unlessFlag('-E -M --version --explain', (args, command) =>
    args.includes('-fsyntax-only') || args.length < 2 ? [] : outputFlag('-o')(args, command),
  ),
  gh: ([group, verb, , folder = '.']) => {
    if (among('checkout co', verb)) return ['.'];
    return group === 'repo' && verb === 'clone' ? [folder.replace(/^-.*/, '.')] : [];
  },
});

function writesTo(paths: string[], cwd: string, by: string, effect: Write['effect']): Write[] {
  return paths.filter((path) => path !== '-').map((path) => ({ by, effect, path: locate(cwd, path) }));
}

function programWrites(command: ShellCommand): Write[] {
  const { program, args, cwd } = command;
  if (args.length === 1 && among('--help --version', args[0])) return [];
  const git = readGit(command);
  if (git) return writesTo(gitWrites(git), git.cwd, `git ${git.verb}`, 'other');
  let effect: Write['effect'] = among('rm unlink rimraf shred find', program) ? 'deletes' : 'overwrites';
  if (program === 'tee' && new Options(args).has('-a --append')) effect = 'other';
  const project = projectWrites(command);
  return [
    ...writesTo(OVERWRITERS.get(program)?.(args, command) ?? [], cwd, program, effect),
    ...writesTo(OTHER_WRITERS.get(program)?.(args, command) ?? [], cwd, program, 'other'),
    ...writesTo(project?.paths ?? [], cwd, program, project?.overwrites ? 'overwrites' : 'other'),
  ];
}

/** What a command is known to write in the workspace. The writes of the project's own programs cannot be known. */
export function workspaceWrites(command: ShellCommand): Write[] {
  const { program, cwd, redirects, remote } = command;
  if (remote) return [];
  const redirected = redirects.flatMap(({ path, appends }) =>
    writesTo([path], cwd, 'a redirection', appends ? 'other' : 'overwrites'),
  );
  // Removing the root takes the workspace with it.
  const removesRoot = ({ path, effect }: Write): boolean =>
    path === '/' && effect === 'deletes' && among('rm find', program);
  return [...redirected, ...programWrites(command)].filter(
    (write) => inWorkspace(cwd, write.path) || removesRoot(write),
  );
}
