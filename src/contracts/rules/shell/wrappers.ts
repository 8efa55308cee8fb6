import { among, byName, Options } from './options.js';
import { findRoots, isKnown, LIST, UNKNOWN } from './values.js';

/** What a wrapper runs: a command, a script with its arguments, or a script file. */
export type Wrapped = {
  chdir?: string;
  remote?: boolean;
  /** The script is in another language, so only where it comes from is judged. */
  notShell?: boolean;
  /** The program is not known to be a wrapper, so this may not be a command at all. */
  guessed?: boolean;
} & ({ words: string[] } | { script: string; args?: string[] } | { file: string; args: string[] });
type Unwrap = (args: string[], input: string | undefined) => Wrapped[];

export const STDIN = '/dev/stdin';
/** How many of the items that xargs is given are read. */
const MAX_ITEMS = 16;

/** Describes a wrapper that takes its own flags and then a command, as `sudo` and `timeout` do. */
interface Prefix {
  valueFlags?: string;
  /** How many operands of its own come before the command. */
  skip?: number;
  /** The flags whose value is the command's working directory. */
  chdir?: string;
  /** The flags with which it runs nothing. */
  noOpFlags?: string;
  /** The flags whose value is a script. */
  script?: string;
  /** True if it joins its operands into a script. */
  joins?: boolean;
  remote?: boolean;
}

function prefix({
  valueFlags = '',
  skip = 0,
  chdir = '',
  noOpFlags = '',
  script = '',
  joins,
  remote,
}: Prefix = {}): Unwrap {
  return (args) => {
    const options = new Options(args, `${valueFlags} ${chdir} ${script}`, { stopAtOperand: true });
    if (options.has(noOpFlags)) return [];
    const rest = options.operands.slice(skip);
    const start = rest.findIndex((word) => !/^(\w+=|--?$)/.test(word));
    const words = start < 0 ? [] : rest.slice(start);
    const given = options.value(script) ?? (script && words[0] === '-c' ? words[1] : undefined);
    const place = { chdir: options.value(chdir), remote };
    if (given !== undefined) return [{ script: [given, ...(options.has(script) ? words : [])].join(' '), ...place }];
    if (words.length === 0) return [];
    return [joins ? { script: words.join(' '), ...place } : { words, ...place }];
  };
}

/** Describes a wrapper that runs a command only after one of its verbs, such as `uv run`. */
function afterVerb(verbs: string, unwrap: Unwrap, valueFlags = ''): Unwrap {
  return (args, input) => {
    const rest = new Options(args, valueFlags).argsAfter(verbs);
    return rest ? unwrap(rest, input) : [];
  };
}

const shell: Unwrap = (args) => {
  const flags = args.map((arg) => arg.replace(/^\+(?=[a-zO]+$)/, '-'));
  const options = new Options(flags, '-o -O --rcfile --init-file', { stopAtOperand: true });
  const [first, ...rest] = options.operands;
  if (options.has('-n --version --help')) return [];
  if (options.has('-c')) return [{ script: first ?? '', args: rest.slice(1) }];
  if (options.has('-s')) return [{ file: STDIN, args: options.operands }];
  return [{ file: first === undefined || first === '-' ? STDIN : first, args: rest }];
};

const xargs: Unwrap = (args, input) => {
  const valueFlags = '-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars';
  const options = new Options(args, valueFlags, { stopAtOperand: true });
  const given = input?.trim().split(/\s+/, MAX_ITEMS + 1) ?? [UNKNOWN];
  const items = given.length > MAX_ITEMS ? given.with(MAX_ITEMS, LIST) : given;
  const placeholder = options.value('-I') ?? (options.has('-i --replace') ? '{}' : undefined);
  const { operands } = options;
  if (operands.length === 0) return [];
  if (!placeholder) return [{ words: [...operands, ...items] }];
  return items.map((item) => ({ words: substitute(operands, placeholder, item) }));
};

/** Replaces a placeholder such as `{}` in each word, unless the word could become huge. */
const substitute = (words: string[], placeholder: string, item: string): string[] =>
  words.map((word) => word.replaceAll(placeholder, () => (word.length * item.length > 2 ** 20 ? UNKNOWN : item)));

const find: Unwrap = (args) => {
  const roots = findRoots(args);
  const found = roots.length === 1 ? `${roots[0]}/${UNKNOWN}` : UNKNOWN;
  const runs: string[][] = [];
  let open: string[] | undefined;
  for (const arg of args) {
    if (!open) {
      if (!among('-exec -execdir -ok -okdir', arg)) continue;
      open = [];
      runs.push(open);
    } else if (arg === ';' || (arg === '+' && open.at(-1) === '{}')) open = undefined;
    else open.push(arg);
  }
  return runs.map((words) => ({ words: substitute(words, '{}', found) }));
};

const fd: Unwrap = (args) => {
  const at = args.findIndex((arg) => among('-x -X --exec --exec-batch', arg));
  return at < 0 ? [] : [{ words: [...args.slice(at + 1), UNKNOWN] }];
};

const parallel: Unwrap = (args) => {
  const { operands } = new Options(args, '-j -n -P --jobs', { stopAtOperand: true });
  const end = operands.indexOf(':::');
  if (end === 0) return operands.slice(1).map((script) => ({ script }));
  const script = operands.slice(0, end < 0 ? undefined : end).join(' ');
  return [{ script: script.includes('{}') ? script.replaceAll('{}', UNKNOWN) : `${script} ${UNKNOWN}` }];
};

const python: Unwrap = (args) => {
  if (args.length === 0 || args[0] === '-') return [{ file: STDIN, args: [], notShell: true }];
  const at = args.findIndex((arg) => /^-[BEIsSuqO]*[mc]/.test(arg) || arg.endsWith('.py'));
  const [, module] = /^-[BEIsSuqO]*m(.*)$/s.exec(args[at] ?? '') ?? [];
  return module === undefined ? [] : [{ words: [...(module ? [module] : []), ...args.slice(at + 1)] }];
};

const npx: Unwrap = (args, input) =>
  prefix({ valueFlags: '-p --package -w --workspace', script: '-c --call' })(args, input).map((wrapped) =>
    'words' in wrapped
      ? { words: wrapped.words.with(0, (wrapped.words[0] ?? '').replace(/(?<=.)@[^@/]*$/, '')) }
      : wrapped,
  );

const JS_VALUE_FLAGS = '-C --prefix --dir --cwd --filter -F --workspace --registry --loglevel --cache';
/** `-w` takes a value for npm, and none for pnpm. */
export const jsValueFlags = (program: string): string => (program === 'npm' ? `${JS_VALUE_FLAGS} -w` : JS_VALUE_FLAGS);
export const UV_VALUE_FLAGS =
  '-p --python --with --with-requirements --from --project --directory --group --extra --package --env-file --spec';
const runner = prefix({ valueFlags: `${UV_VALUE_FLAGS} -n --name --prefix -e --environment` });
const container = prefix({
  valueFlags: '-e -u -w -v -p --env --env-file --user --workdir --volume --mount --publish --name --network --index',
  skip: 1,
  remote: true,
});

const DOCKER_VALUE_FLAGS = '-c -H -f -p --context --host --file --project-name --profile --env-file';
const docker: Unwrap = (args, input) => {
  const inGroup = new Options(args, DOCKER_VALUE_FLAGS).argsAfter('compose container');
  return afterVerb('exec run', container, DOCKER_VALUE_FLAGS)(inGroup ?? args, input);
};

export const GIT_VALUE_FLAGS = '-C -c --git-dir --work-tree --namespace --config-env --attr-source';
/** Git runs commands for a few verbs, and for an alias that is defined on its command line. */
const git: Unwrap = (args, input) => {
  const options = new Options(args, GIT_VALUE_FLAGS, { stopAtOperand: true });
  const [verb, ...rest] = options.operands;
  const definition = `alias.${verb}=`;
  const alias = options.values('-c').find((setting) => setting.startsWith(definition));
  if (alias) return [{ script: [`git ${alias.slice(definition.length)}`.replace(/^git !/, ''), ...rest].join(' ') }];
  if (verb === 'rebase') return new Options(rest, '-x --exec').values('-x --exec').map((script) => ({ script }));
  if (verb === 'submodule') return afterVerb('foreach', prefix({ joins: true }))(rest, input);
  return verb === 'bisect' ? afterVerb('run', prefix())(rest, input) : [];
};

export const WRAPPERS = byName<Unwrap>({
  'sh bash dash zsh ash ksh': shell,
  'source .': ([file, ...args]) => (file === undefined ? [] : [{ file, args }]),
  eval: (args) => [{ script: args.join(' ') }],
  trap: (args) => new Options(args).operands.slice(0, -1).map((script) => ({ script })),
  alias: (args) => args.filter((arg) => arg.includes('=')).map((arg) => ({ script: arg.slice(arg.indexOf('=') + 1) })),
  'sudo doas': prefix({
    valueFlags: '-u -g -h -p -C -R -T -U -r -t --user --group --host --prompt',
    chdir: '-D --chdir',
    noOpFlags: '-l -v -e --list',
  }),
  'su runuser': (args, input) => {
    const script = new Options(args, '-c -s -g -u --command').value('-c --command');
    return script === undefined ? prefix({ valueFlags: '-u' })(args, input) : [{ script }];
  },
  env: prefix({ valueFlags: '-u --unset', chdir: '-C --chdir', script: '-S --split-string' }),
  command: prefix({ noOpFlags: '-v -V' }),
  'builtin nohup setsid busybox toybox unbuffer chronic fakeroot cross-env corepack shx': prefix(),
  'exec xvfb-run': prefix({ valueFlags: '-a -n -s' }),
  time: prefix({ valueFlags: '-f -o --format --output' }),
  'nice ionice': prefix({ valueFlags: '-n -c --adjustment --class' }),
  'stdbuf strace ltrace': prefix({ valueFlags: '-i -o -e -s -p' }),
  timeout: prefix({ valueFlags: '-s -k --signal --kill-after', skip: 1 }),
  'taskset chrt chroot gosu su-exec': prefix({ skip: 1 }),
  'flock sg': prefix({ valueFlags: '-w -E --timeout', skip: 1, script: '-c --command' }),
  watch: prefix({ valueFlags: '-n --interval', joins: true }),
  ssh: prefix({ valueFlags: '-b -c -D -E -F -i -J -l -L -o -p -R -S', skip: 1, joins: true, remote: true }),
  'docker podman nerdctl docker-compose podman-compose': docker,
  git,
  'kubectl oc': (args) =>
    args.includes('exec') && args.includes('--') ? [{ words: args.slice(args.indexOf('--') + 1), remote: true }] : [],
  xargs,
  find,
  'fd fdfind': fd,
  parallel,
  'python pypy py': python,
  'npx bunx pnpx': npx,
  'npm pnpm yarn bun': afterVerb('exec x dlx', npx, JS_VALUE_FLAGS),
  uvx: runner,
  'uv poetry pipenv pdm hatch pipx conda mamba micromamba pixi': afterVerb('run', runner, UV_VALUE_FLAGS),
  'bundle asdf': afterVerb('exec', prefix()),
});

/** Returns what a wrapper such as `sudo`, `env`, `xargs` or `sh -c` runs. It removes only one layer. */
export function unwrap(program: string, args: string[], input: string | undefined): Wrapped[] {
  return WRAPPERS.get(program)?.(args, input) ?? [];
}

/** A program such as `$SUDO` or `$PYTHON` may run its arguments, so they are judged as if it did. */
export function unwrapUnknown(program: string, args: string[]): Wrapped[] {
  if (isKnown(program) || args.length === 0 || args[0] === '-c') return [];
  return args[0] === '-m' ? python(args, undefined) : [{ words: args }];
}
