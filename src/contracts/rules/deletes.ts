import { posix } from 'node:path';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { climbsIn, findRoots, isKnown, LIST, locate, TEMPORARY_NAME } from './shell/values.js';

/** Deleting more files than this by name is a delete in bulk. */
const MAX_NAMED_FILES = 3;
/** Brackets count only around a range, since `[id].tsx` is a common name for a file. */
const GLOB = /[*?]|\{[^{}]*(,|\.\.)|\[[!^]|\[\w-\w|[@+!]\(/;

export const inBulk = ({ via }: ShellCommand): boolean =>
  via.some((name) => among('find fd fdfind xargs parallel', name));

/** Whether a path is scratch: something that mktemp made, or that is named in a temporary folder. */
export function isScratch(path: string, { cwd, remote, links }: ShellCommand): boolean {
  if (remote && !path.startsWith('/')) return false;
  const located = locate(cwd, path);
  const followed = /\/\.?$/.test(path) ? `${located}/` : located;
  if (climbsIn(located) > 0 || links.some((link) => followed.startsWith(`${link}/`))) return false;
  // A name that is all wildcards or variables could stand for everything in the temporary folder.
  const [, name = ''] = /^(?:\/var)?\/tmp\/([^/]+)/.exec(located) ?? [];
  return located.includes(TEMPORARY_NAME) || /\w/.test(name.replace(/\[[^\]]*\]/g, ''));
}

/** Whether paths stand for more than a few files. */
export function areMany(paths: string[], command: ShellCommand): boolean {
  const isSeveral = (path: string): boolean => inBulk(command) || path.includes(LIST) || GLOB.test(path);
  return paths.length > MAX_NAMED_FILES || paths.some(isSeveral);
}

/** Returns how a command would harm `paths`, which are those of its targets that are not scratch. */
type Harm = (paths: string[], options: Options, command: ShellCommand) => string | undefined;
type Targets = (options: Options) => string[];

const operands: Targets = (options) => options.operands;

const rm: Harm = (paths, options, command) => {
  // GNU rm accepts any prefix of --recursive.
  if (options.has('-r -R') || options.args.some((arg) => /^--r[a-z]*$/.test(arg))) return 'deletes recursively';
  if (areMany(paths, command)) return 'deletes many files';
  return options.has('-f --force') && !paths.every(isKnown) ? 'deletes files that it does not name' : undefined;
};

const foundAndDeleted: Targets = ({ args }) => {
  if (!args.some((arg, at) => arg === '-delete' && args[at - 1] !== '-name')) return [];
  if (args.includes('-L') || args.includes('-follow')) return [LIST];
  const isNarrowed = args.includes('-name') && !args.some((arg) => among('! -not -o -or', arg));
  const name = isNarrowed ? args[args.indexOf('-name') + 1] : undefined;
  return findRoots(args).map((root) => posix.join(root, name ?? '*'));
};

const deletedByRsync: Targets = (options) => {
  if (options.has('-n --dry-run')) return [];
  const sources = options.has('--remove-source-files') ? options.operands.slice(0, -1) : [];
  const paths = [
    ...sources,
    ...(options.args.some((arg) => arg.startsWith('--del')) ? options.operands.slice(-1) : []),
  ];
  // What is on another host is never scratch.
  return paths.map((path) => (path.includes(':') ? LIST : path));
};

export const DELETERS = byName<[Targets, Harm, valueFlags?: string]>({
  'rm unlink': [operands, rm],
  'rimraf del-cli trash trash-put': [operands, () => 'deletes recursively'],
  find: [foundAndDeleted, () => 'deletes many files'],
  rsync: [deletedByRsync, () => 'deletes many files', '-e --exclude --include --filter'],
  'shred srm wipe': [operands, () => 'destroys files', '-n -s'],
  truncate: [
    (options) => (/^0/.test(options.value('-s --size') ?? '') ? options.operands : []),
    () => "discards a file's content",
    '-s --size',
  ],
});

/** Returns the reason if a command deletes more than scratch and a few named files. */
export function deletesFiles(command: ShellCommand): string | undefined {
  const [targets, harm, valueFlags] = DELETERS.get(command.program) ?? [];
  if (!targets) return undefined;
  const options = new Options(command.args, valueFlags);
  const paths = targets(options).filter((path) => !isScratch(path, command));
  const effect = paths.length > 0 ? harm?.(paths, options, command) : undefined;
  return effect && `${command.program} ${effect}`;
}
