import { patchedFiles } from '../gate/hook-events.js';
import { gitWrites, readGit } from './git.js';
import { projectWrites } from './project-writes.js';
import { CURL_VALUED, downloadsOf, WGET_VALUED } from './shell/downloads.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { findRoots, HOME, locate, outputOf, UNKNOWN, WORKSPACE } from './shell/values.js';

export interface Write {
  /** The program, or the redirection. It quotes no argument. */
  by: string;
  /** Absolute, or UNKNOWN. */
  path: string;
  /** What was there may be lost. */
  overwrites: boolean;
}

type Targets = (args: string[], command: ShellCommand) => string[];

/** Whether a path is in the workspace, or cannot be shown not to be. */
export function inWorkspace(cwd: string, path: string): boolean {
  const located = locate(cwd, path.replace(/^~(?=\/)/, HOME));
  const [, top = ''] = located.split('/');
  return `/${top}` === WORKSPACE || located === UNKNOWN || /[*?]/.test(top);
}

const operands =
  (valued = '', skip = 0): Targets =>
  (args) =>
    new Options(args, valued).operands.slice(skip);
const valuesOf =
  (flags: string, valued = ''): Targets =>
  (args) =>
    new Options(args, `${flags} ${valued}`).values(flags);

const destination: Targets = (args, { program }) => {
  const options = new Options(args, '-t --target-directory -m -o -g -S --mode --owner --group --suffix');
  const all = options.operands;
  if (program === 'mv' || (program === 'install' && options.has('-d'))) return [...all, ...options.values('-t')];
  const alone = program === 'ln' && all.length === 1;
  return [options.value('-t --target-directory') ?? (alone ? '.' : (all.at(-1) ?? '.'))];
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
    const options = new Options(
      args.map((arg) => arg.replace(/^(-[0a-dg-hj-zE]{0,8}i).+/s, '$1')),
      `${script} ${valued}`,
    );
    return options.has('-i --in-place') ? options.operands.filter(Boolean).slice(options.has(script) ? 0 : 1) : [];
  };

const tar: Targets = ([first = '', ...rest]) => {
  const options = new Options([first.replace(/^(?!-)/, '-'), ...rest], '-f --file -C --directory --exclude');
  if (options.has('-x --extract')) return options.has('-O --to-stdout') ? [] : [options.value('-C --directory') ?? '.'];
  return options.has('-c -r -u --create --append --delete') ? options.values('-f --file') : [];
};

const unless =
  (flags: string, targets: Targets): Targets =>
  (args, command) =>
    new Options(args).has(flags) ? [] : targets(args, command);
const orHere =
  (targets: Targets): Targets =>
  (args, command) => [targets(args, command).at(-1) ?? '.'];

const OVERWRITERS = byName<Targets>({
  'rm unlink rimraf sponge dos2unix unix2dos': operands(),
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
  sd: unless('-p --preview', operands('', 2)),
  sort: valuesOf('-o --output', '-k -t'),
  find: (args) => [
    ...(args.includes('-delete') ? findRoots(args) : []),
    ...args.filter((_, at) => among('-fprint -fprint0 -fprintf -fls', args[at - 1])),
  ],
  patch: unless('--dry-run', (args) => {
    const options = new Options(args, '-d -i -o -p --directory --input --output');
    return [options.value('-o --output') ?? options.operands[0] ?? options.value('-d --directory') ?? '.'];
  }),
  apply_patch: (args, { input }) => {
    const { paths } = patchedFiles(args[0] ?? input ?? '');
    return paths.length > 0 ? paths : ['.'];
  },
  tar,
  unzip: unless('-l -p -t -v -Z', orHere(valuesOf('-d'))),
  'gzip gunzip bzip2 bunzip2 xz unxz zstd': unless('-c -l -t --stdout --list --test', operands()),
  curl: (args) => [
    ...downloadsOf('curl', args),
    ...new Options(args, CURL_VALUED).values('-D --dump-header -c --cookie-jar'),
  ],
  wget: (args) => [...downloadsOf('wget', args), ...new Options(args, WGET_VALUED).values('-o --output-file')],
  openssl: valuesOf('-out -keyout'),
});

const OTHER_WRITERS = byName<Targets>({
  'touch mkdir rmdir mkfifo': operands('-m -d -r -t --mode --date'),
  // A mode such as -x looks like a flag.
  'chmod chown chgrp': (args) => args.filter((arg) => !/^-[Rvfch]+$|^--/.test(arg)).slice(1),
  'zip venv virtualenv': (args) => new Options(args, '-p --python').operands.slice(0, 1),
  cmake: valuesOf('-B --build'),
  go: valuesOf('-o -coverprofile'),
  mktemp: (args, { cwd }) => [outputOf('mktemp', args, cwd, undefined) ?? '/tmp'],
  'split csplit': (args) => [new Options(args, '-a -b -l -n -C').operands[1] ?? '.'],
  'gcc g++ cc c++ clang clang++ rustc': unless('-E -M --version', (args, command) =>
    args.includes('-fsyntax-only') || args.length < 2 ? [] : orHere(valuesOf('-o'))(args, command),
  ),
  gh: ([group, verb, , folder]) =>
    among('checkout co', verb)
      ? ['.']
      : group === 'repo' && verb === 'clone'
        ? [folder?.replace(/^-.*/, '.') ?? '.']
        : [],
});

/** What a command is known to write in the workspace. What a program of the project's own does cannot be known. */
export function workspaceWrites(command: ShellCommand): Write[] {
  const { program, args, cwd, redirects, remote } = command;
  if (remote) return [];
  const git = readGit(command);
  const write = (by: string, overwrites: boolean, paths: string[] = [], from = cwd): Write[] =>
    paths.filter((path) => path !== '-').map((path) => ({ by, overwrites, path: locate(from, path) }));
  const asks = args.length === 1 && among('--help --version', args[0]);
  const own = (): Write[] => [
    ...write(
      program,
      !(program === 'tee' && new Options(args).has('-a --append')),
      OVERWRITERS.get(program)?.(args, command),
    ),
    ...write(program, false, OTHER_WRITERS.get(program)?.(args, command)),
    ...projectWrites(command).flatMap(({ paths, overwrites }) => write(program, overwrites, paths)),
    ...(git ? write(`git ${git.verb}`, false, gitWrites(git), git.cwd) : []),
  ];
  const all = [
    ...redirects.flatMap(({ path, appends }) => write('a redirection', !appends, [path])),
    ...(asks ? [] : own()),
  ];
  // Removing the root takes the workspace with it.
  return all.filter(({ path, by }) => inWorkspace(cwd, path) || (path === '/' && among('rm find', by)));
}
