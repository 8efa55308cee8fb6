import { areMany, inBulk } from './deletes.js';
import { allOf, always, type Matcher, withFlag, withOperand, withoutFlag, withVerb } from './matchers.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { locate } from './shell/values.js';
import { GIT_VALUE_FLAGS } from './shell/wrappers.js';

export interface GitCall {
  verb: string;
  options: Options;
  /** The folder that git works in, after `-C`, `--work-tree` and GIT_WORK_TREE. */
  cwd: string;
  command: ShellCommand;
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

export function readGit(command: ShellCommand): GitCall | undefined {
  const { program, args, cwd, variables } = command;
  if (program !== 'git') return undefined;
  const globalOptions = new Options(args, GIT_VALUE_FLAGS, { stopAtOperand: true });
  const [verb = '', ...rest] = globalOptions.operands;
  const options = new Options(rest, VALUE_FLAGS.get(verb));
  if (options.has('-h --help')) return undefined;
  const workTree = globalOptions.value('--work-tree') ?? variables.get('GIT_WORK_TREE') ?? '.';
  return { verb, options, cwd: [...globalOptions.values('-C'), workTree].reduce(locate, cwd), command };
}

/** Git allows none of these in the name of a branch. */
const NOT_A_REF = /(^|\/)\.|[\s*?[\\]|^[:/]|\/$|\.lock$|\{[^{}]*,/;
const USUAL_BRANCH =
  /^(origin|upstream|refs|tags|feat|feature|fix|bugfix|hotfix|chore|release|dependabot|renovate)\/|^[A-Z_]*HEAD$|[~^]|@\{|\d\.x$/;
const USUAL_PATHS = [
  /\.[A-Za-z][A-Za-z\d]*$/,
  // These match Makefile, Dockerfile, LICENSE and README, and not ABC-123.
  /(^|\/)([A-Z][a-z]+file|[A-Z_]{4,}|makefile|justfile|configure|gradlew|mvnw)$/,
  /^(src|lib|bin|pkg|cmd|internal|include|packages|apps|vendor|public|assets|scripts|tests|spec)(\/|$)/,
  /^(app|test|docs|config)$/,
];

/** Git reads a lone operand of checkout as a path if no branch has that name. Only its form can tell that here. */
function looksLikePath(operand: string): boolean {
  if (NOT_A_REF.test(operand)) return true;
  return !USUAL_BRANCH.test(operand) && USUAL_PATHS.some((pattern) => pattern.test(operand));
}

type GitMatcher = (options: Options, command: ShellCommand) => boolean;

const checkoutDiscards: GitMatcher = (options, command) => {
  const { args, operands } = options;
  if (options.has('-f --force -p --patch --pathspec-from-file')) return true;
  if (options.has('-b -B -t --track --orphan --detach --ours --theirs')) return false;
  if (args.includes('--')) return args.at(-1) !== '--';
  return operands.length > 1 || inBulk(command) || operands.some(looksLikePath);
};

/** Whether a command sends commits or refs to a remote. */
export function pushes({ verb, options }: GitCall): boolean {
  if (options.has('-n --dry-run')) return false;
  return (
    among('push send-pack http-push', verb) ||
    (among('subtree lfs svn p4', verb) && withVerb('push dcommit submit')(options))
  );
}

const deletesRefs: Matcher = (options) =>
  options.has('--mirror -d --delete --prune') || options.operands.some((operand) => /^\+?:./.test(operand));

export const deletesRemoteRefs = (git: GitCall): boolean => pushes(git) && deletesRefs(git.options);

const DISCARDS = byName<[effect: string, GitMatcher]>({
  reset: ['discards uncommitted work', withFlag('--hard --merge')],
  clean: ['deletes untracked files', withoutFlag('-n --dry-run')],
  checkout: ['of a path, or by force, discards uncommitted work (to change branch, use git switch)', checkoutDiscards],
  'checkout-index': ['discards uncommitted work', allOf(withFlag('-f --force'), withoutFlag('--prefix --temp'))],
  'read-tree': ['discards uncommitted work', allOf(withFlag('-u'), withoutFlag('-n --dry-run'))],
  // With no file, the patch is most likely the output of `git diff`.
  apply: [
    'discards uncommitted work',
    (options) => options.has('-R --reverse') && options.operands.length === 0 && !options.has('--check --cached'),
  ],
  restore: [
    'discards uncommitted work',
    (options) => !options.has('--ours --theirs') && (!options.has('-S --staged') || options.has('-W --worktree')),
  ],
  switch: ['discards uncommitted work', withFlag('-f --force --discard-changes')],
  rm: [
    'deletes many files, or deletes by force',
    (options, command) =>
      !options.has('--cached -n --dry-run') &&
      (options.has('-r -f --force --pathspec-from-file') || areMany(options.operands, command)),
  ],
  'push send-pack': [
    'overwrites or deletes remote history',
    (options) =>
      !options.has('-n --dry-run') &&
      (deletesRefs(options) ||
        options.has('-f --force --force-with-lease') ||
        options.operands.some((operand) => operand.startsWith('+'))),
  ],
  branch: [
    'deletes a branch by force',
    (options) => options.has('-D') || (options.has('-d --delete') && options.has('-f --force')),
  ],
  stash: ['deletes stashed work', withOperand('drop clear')],
  reflog: [
    'deletes the way back to lost commits',
    allOf(withOperand('expire delete drop'), withoutFlag('-n --dry-run')),
  ],
  gc: ['deletes the way back to lost commits', (options) => among('now all', options.value('--prune'))],
  prune: ['deletes the way back to lost commits', withoutFlag('-n --dry-run')],
  'filter-branch filter-repo': ['rewrites history', always],
  'update-ref': [
    'deletes a ref',
    (options, { input = 'delete' }) => options.has('-d') || (options.has('--stdin') && /^delete\b/m.test(input)),
  ],
  'worktree submodule': [
    "discards a working tree's changes by force",
    allOf(withOperand('remove deinit update'), withFlag('-f --force')),
  ],
});

/** Returns the reason if a git command destroys work or history. */
export function gitDiscards({ verb, options, command }: GitCall): string | undefined {
  const [effect, matches] = DISCARDS.get(verb) ?? [];
  return matches?.(options, command) ? `git ${verb} ${effect}` : undefined;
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
