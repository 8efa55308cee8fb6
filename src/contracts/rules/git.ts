import { allOf, always, type Matcher, withFlag, withOperand, withoutFlag } from './matchers.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { locate } from './shell/values.js';

interface GitCall {
  verb: string;
  options: Options;
  /** The folder that git works in, after `-C` and `--work-tree`. */
  cwd: string;
}

const VALUE_FLAGS = byName({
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
  const globalOptions = new Options(args, '-C -c --git-dir --work-tree --namespace', { stopAtOperand: true });
  const [verb = '', ...rest] = globalOptions.operands;
  const options = new Options(rest, VALUE_FLAGS.get(verb));
  if (options.has('-h --help')) return undefined;
  // A `--` marks what follows as paths, which tells a checkout of files from one of a branch.
  if (verb === 'checkout' && rest.includes('--')) options.operands.unshift('--');
  return { verb, options, cwd: globalOptions.values('-C --work-tree').reduce(locate, cwd) };
}

/** With no `--`, an operand of checkout is taken for a path if it looks like one, and otherwise for a branch. */
const PATH = /^(--|\.|\.\.?\/.*|:\/.*|.*[*/]|.*\.[a-z]{2,4})$/s;

const checkoutDiscards: Matcher = (options) => {
  if (options.has('-f --force')) return true;
  if (options.has('-b -B -t --track --orphan --ours --theirs')) return false;
  return options.operands.length > 1 || options.operands.some((operand) => PATH.test(operand));
};

const DISCARDS = byName<[effect: string, Matcher]>({
  reset: ['discards uncommitted work', withFlag('--hard --merge')],
  clean: ['deletes untracked files', withoutFlag('-n --dry-run')],
  checkout: ['discards uncommitted work', checkoutDiscards],
  restore: [
    'discards uncommitted work',
    (options) => !options.has('--ours --theirs') && (!options.has('-S --staged') || options.has('-W --worktree')),
  ],
  switch: ['discards uncommitted work', withFlag('-f --force --discard-changes')],
  rm: ['deletes recursively or by force', allOf(withFlag('-r -f --force'), withoutFlag('--cached -n --dry-run'))],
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
  stash: ['deletes stashed work', withOperand('drop clear')],
  reflog: ['deletes the way back to lost commits', withOperand('expire delete')],
  gc: ['deletes the way back to lost commits', (options) => among('now all', options.value('--prune'))],
  prune: ['deletes the way back to lost commits', withoutFlag('-n --dry-run')],
  'filter-branch filter-repo': ['rewrites history', always],
  'update-ref': ['deletes a ref', withFlag('-d')],
  'worktree submodule': [
    'deletes a working tree by force',
    allOf(withOperand('remove deinit'), withFlag('-f --force')),
  ],
});

/** Returns the reason if a git command destroys work or history. */
export function gitDiscards({ verb, options }: GitCall): string | undefined {
  const [effect, matches] = DISCARDS.get(verb) ?? [];
  return matches?.(options) ? `git ${verb} ${effect}` : undefined;
}

const WRITES = byName<Matcher>({
  'am checkout cherry-pick filter-branch filter-repo gc merge mv prune pull rebase repack reset restore': always,
  'revert switch update-index update-ref read-tree checkout-index': always,
  'add rm clean': withoutFlag('-n --dry-run'),
  commit: withoutFlag('--dry-run'),
  apply: withoutFlag('--check --stat --numstat --summary'),
  stash: ({ operands }) => !among('list show', operands[0]),
  bisect: ({ operands }) => !among('log view visualize', operands[0]),
  branch: (options) =>
    options.has('-d -D -m -M -c -C -u --delete --move --set-upstream-to') ||
    (options.operands.length > 0 && !options.has('-l --list -a -r')),
  tag: (options) =>
    options.operands.length > 0 && !options.has('-l --list -n -v --contains --points-at --merged --sort --format'),
  config: (options) =>
    !options.has('--global --system --get --get-all --get-regexp -l --list') &&
    !among('get list', options.operands[0]) &&
    (options.operands.length > 1 || options.has('--unset --unset-all --remove-section')),
  remote: withOperand('add remove rm rename set-url'),
  'submodule worktree notes sparse-checkout lfs': withOperand('add update init deinit remove set pull checkout track'),
});

/** The paths that a git command writes to, relative to its folder. A fetch changes no file and no branch. */
export function gitWrites({ verb, options }: GitCall): string[] {
  const [first, second] = options.operands;
  if (verb === 'clone') return [second ?? '.'];
  if (verb === 'init') return [first ?? '.'];
  if (verb === 'format-patch') return options.has('--stdout') ? [] : [options.value('-o --output-directory') ?? '.'];
  if (verb === 'archive') return options.values('-o --output');
  return WRITES.get(verb)?.(options) ? ['.'] : options.values('--output');
}
