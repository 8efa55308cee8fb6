import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { locate } from './shell/values.js';
import { flagged, unless } from './verbs.js';

export interface GitCall {
  verb: string;
  options: Options;
  /** The folder that it works in, after `-C`. */
  cwd: string;
}

const VALUED = byName({
  clean: '-e --exclude',
  'commit tag merge stash notes': '-m -F --message --file',
  restore: '-s --source',
  'checkout worktree': '-b -B',
  switch: '-c -C',
  push: '-o --push-option',
  clone: '-b -o -c -j --branch --depth --origin --config --filter --reference',
  'archive format-patch': '-o --output --output-directory',
  branch: '--contains --no-contains --merged --no-merged --points-at --sort --format',
  config: '-f --file --type',
});

export function readGit({ program, args, cwd }: ShellCommand): GitCall | undefined {
  if (program !== 'git') return undefined;
  const before = new Options(args, '-C -c --git-dir --work-tree --namespace', true);
  const [verb = '', ...rest] = before.operands;
  const options = new Options(rest, VALUED.get(verb));
  if (options.has('-h --help')) return undefined;
  // A `--` marks what follows as paths, which tells a checkout of files from one of a branch.
  if (verb === 'checkout' && rest.includes('--')) options.operands.unshift('--');
  return { verb, options, cwd: before.values('-C --work-tree').reduce(locate, cwd) };
}

type Test = (options: Options, first: string | undefined) => boolean;
const always: Test = () => true;
const subcommand =
  (names: string): Test =>
  (_, first) =>
    among(names, first);

/** With no `--`, a path is told from a branch by its look. */
const PATH = /^(--|\.|\.\.?\/.*|:\/.*|.*[*/]|.*\.[a-z]{2,4})$/s;

const DISCARDS = byName<[what: string, Test]>({
  reset: ['discards uncommitted work', flagged('--hard --merge')],
  clean: ['deletes untracked files', unless('-n --dry-run')],
  checkout: [
    'discards uncommitted work',
    (options) =>
      options.has('-f --force') ||
      (!options.has('-b -B -t --track --orphan --ours --theirs') &&
        (options.operands.length > 1 || options.operands.some((operand) => PATH.test(operand)))),
  ],
  restore: [
    'discards uncommitted work',
    (options) => !options.has('--ours --theirs') && (!options.has('-S --staged') || options.has('-W --worktree')),
  ],
  switch: ['discards uncommitted work', flagged('-f --force --discard-changes')],
  rm: [
    'deletes recursively or by force',
    (options) => options.has('-r -f --force') && !options.has('--cached -n --dry-run'),
  ],
  push: [
    'overwrites or deletes remote history',
    (options) =>
      !options.has('-n --dry-run') &&
      (options.has('-f --force --force-with-lease --mirror -d --delete --prune') ||
        options.operands.some((operand) => /^[+:]./.test(operand))),
  ],
  branch: [
    'deletes a branch by force',
    (options) => options.has('-D') || (options.has('-d --delete') && options.has('-f --force')),
  ],
  stash: ['deletes stashed work', subcommand('drop clear')],
  reflog: ['deletes the way back to lost commits', subcommand('expire delete')],
  gc: ['deletes the way back to lost commits', (options) => among('now all', options.value('--prune'))],
  prune: ['deletes the way back to lost commits', unless('-n --dry-run')],
  'filter-branch filter-repo': ['rewrites history', always],
  'update-ref': ['deletes a ref', flagged('-d')],
  'worktree submodule': [
    'deletes a working tree by force',
    (options, first) => among('remove deinit', first) && options.has('-f --force'),
  ],
});

/** How a git command destroys work or history, if it does. */
export function gitDiscards({ verb, options }: GitCall): string | undefined {
  const [what, test] = DISCARDS.get(verb) ?? [];
  return test?.(options, options.operands[0]) ? `git ${verb} ${what}` : undefined;
}

const WRITES = byName<Test>({
  'am checkout cherry-pick filter-branch filter-repo gc merge mv prune pull rebase repack reset restore': always,
  'revert switch update-index update-ref read-tree checkout-index': always,
  'add rm clean': unless('-n --dry-run'),
  commit: unless('--dry-run'),
  apply: unless('--check --stat --numstat --summary'),
  stash: (_, first) => !among('list show', first),
  bisect: (_, first) => !among('log view visualize', first),
  branch: (options, first) =>
    options.has('-d -D -m -M -c -C -u --delete --move --set-upstream-to') ||
    (first !== undefined && !options.has('-l --list -a -r')),
  tag: (options, first) =>
    first !== undefined && !options.has('-l --list -n -v --contains --points-at --merged --sort --format'),
  config: (options, first) =>
    !options.has('--global --system --get --get-all --get-regexp -l --list') &&
    !among('get list', first) &&
    (options.operands.length > 1 || options.has('--unset --unset-all --remove-section')),
  remote: subcommand('add remove rm rename set-url'),
  'submodule worktree notes sparse-checkout lfs': subcommand('add update init deinit remove set pull checkout track'),
});

/** The paths that a git command writes to, relative to its folder. A fetch changes no file and no branch. */
export function gitWrites({ verb, options }: GitCall): string[] {
  const [first, second] = options.operands;
  if (verb === 'clone') return [second ?? '.'];
  if (verb === 'init') return [first ?? '.'];
  if (verb === 'format-patch') return options.has('--stdout') ? [] : [options.value('-o --output-directory') ?? '.'];
  if (verb === 'archive') return options.values('-o --output');
  return WRITES.get(verb)?.(options, first) ? ['.'] : options.values('--output');
}
