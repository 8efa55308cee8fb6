import { among, byName, Options } from './options.js';
import { findRoots, isKnown, UNKNOWN } from './values.js';

/** What a program runs in its turn: a command, a script with its arguments, or a file of script. */
export type Inner = {
  chdir?: string;
  remote?: boolean;
  /** The script is in another language, so only where it comes from is judged. */
  foreign?: boolean;
} & ({ words: string[] } | { script: string; args?: string[] } | { file: string; args: string[] });
type Unwrap = (args: string[], input: string | undefined) => Inner[];

export const STDIN = '/dev/stdin';

interface Prefix {
  valued?: string;
  /** Operands of its own, before the command. */
  skip?: number;
  chdir?: string;
  /** Flags with which it runs nothing. */
  inert?: string;
  /** Flags whose value is a script. */
  script?: string;
  /** Its operands are joined into a script. */
  joins?: boolean;
  remote?: boolean;
}

const prefix =
  ({ valued = '', skip = 0, chdir = '', inert = '', script = '', joins, remote }: Prefix = {}): Unwrap =>
  (args) => {
    const options = new Options(args, `${valued} ${chdir} ${script}`, true);
    if (options.has(inert)) return [];
    const rest = options.operands.slice(skip);
    const start = rest.findIndex((word) => !/^(\w+=|--?$)/.test(word));
    const words = start < 0 ? [] : rest.slice(start);
    const given = options.value(script) ?? (script && words[0] === '-c' ? words[1] : undefined);
    const place = { chdir: options.value(chdir), remote };
    if (given !== undefined) return [{ script: [given, ...(options.has(script) ? words : [])].join(' '), ...place }];
    return words.length === 0 ? [] : [{ ...(joins ? { script: words.join(' ') } : { words }), ...place }];
  };

/** For a program that runs a command only after one of its verbs, such as `uv run`. */
const after =
  (verbs: string, unwrap: Unwrap, valued = ''): Unwrap =>
  (args, input) => {
    const [verb, ...rest] = new Options(args, valued, true).operands;
    return among(verbs, verb) ? unwrap(rest, input) : [];
  };

const shell: Unwrap = (args) => {
  const flags = args.map((arg) => arg.replace(/^\+(?=[a-zO]+$)/, '-'));
  const options = new Options(flags, '-o -O --rcfile --init-file', true);
  const [first, ...rest] = options.operands;
  if (options.has('-n --version --help')) return [];
  if (options.has('-c')) return [{ script: first ?? '', args: rest.slice(1) }];
  if (options.has('-s')) return [{ file: STDIN, args: options.operands }];
  return [{ file: first === undefined || first === '-' ? STDIN : first, args: rest }];
};

const xargs: Unwrap = (args, input) => {
  const valued = '-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars';
  const options = new Options(args, valued, true);
  const items = input?.trim().split(/\s+/, 64) ?? [UNKNOWN];
  const mark = options.value('-I') ?? (options.has('-i --replace') ? '{}' : undefined);
  const { operands } = options;
  if (operands.length === 0) return [];
  return [{ words: mark ? filled(operands, mark, items[0] ?? '') : [...operands, ...items] }];
};

const filled = (words: string[], mark: string, item: string): string[] =>
  words.map((word) => word.replaceAll(mark, () => (word.length * item.length > 2 ** 20 ? UNKNOWN : item)));

const find: Unwrap = (args) => {
  const roots = findRoots(args);
  const found = roots.length === 1 ? `${roots[0]}/${UNKNOWN}` : UNKNOWN;
  const runs: string[][] = [];
  let open: string[] | undefined;
  for (const arg of args) {
    if (open && (arg === ';' || (arg === '+' && open.at(-1) === '{}'))) open = undefined;
    else if (open) open.push(arg);
    else if (among('-exec -execdir -ok -okdir', arg)) runs.push((open = []));
  }
  return runs.map((words) => ({ words: filled(words, '{}', found) }));
};

const fd: Unwrap = (args) => {
  const at = args.findIndex((arg) => among('-x -X --exec --exec-batch', arg));
  return at < 0 ? [] : [{ words: [...args.slice(at + 1), UNKNOWN] }];
};

const parallel: Unwrap = (args) => {
  const { operands } = new Options(args, '-j -n -P --jobs', true);
  const end = operands.indexOf(':::');
  if (end === 0) return operands.slice(1).map((script) => ({ script }));
  const script = operands.slice(0, end < 0 ? undefined : end).join(' ');
  return [{ script: script.includes('{}') ? script.replaceAll('{}', UNKNOWN) : `${script} ${UNKNOWN}` }];
};

const python: Unwrap = (args) => {
  if (args.length === 0 || args[0] === '-') return [{ file: STDIN, args: [], foreign: true }];
  const at = args.findIndex((arg) => /^-[BEIsSuqO]*[mc]/.test(arg) || arg.endsWith('.py'));
  const [, module] = /^-[BEIsSuqO]*m(.*)$/s.exec(args[at] ?? '') ?? [];
  return module === undefined ? [] : [{ words: [...(module ? [module] : []), ...args.slice(at + 1)] }];
};

const npx: Unwrap = (args, input) =>
  prefix({ valued: '-p --package -w --workspace', script: '-c --call' })(args, input).map((inner) =>
    'words' in inner ? { words: inner.words.with(0, (inner.words[0] ?? '').replace(/(?<=.)@[^@/]*$/, '')) } : inner,
  );

export const JS_VALUED = '-C --prefix --dir --cwd --filter -F --workspace --registry --loglevel --cache';
export const UV_VALUED =
  '-p --python --with --with-requirements --from --project --directory --group --extra --package --env-file --spec';
const runner = prefix({ valued: `${UV_VALUED} -n --name --prefix -e --environment` });
const container = prefix({ valued: '-e -u -w -c -n --env --user --workdir --container', skip: 1, remote: true });

const WRAPPERS = byName<Unwrap>({
  'sh bash dash zsh ash ksh': shell,
  'source .': ([file, ...args]) => (file === undefined ? [] : [{ file, args }]),
  eval: (args) => [{ script: args.join(' ') }],
  trap: (args) => new Options(args).operands.slice(0, -1).map((script) => ({ script })),
  alias: (args) => args.filter((arg) => arg.includes('=')).map((arg) => ({ script: arg.slice(arg.indexOf('=') + 1) })),
  'sudo doas': prefix({
    valued: '-u -g -h -p -C -R -T -U -r -t --user --group --host --prompt',
    chdir: '-D --chdir',
    inert: '-l -v -e --list',
  }),
  'su runuser': (args, input) => {
    const script = new Options(args, '-c -s -g -u --command').value('-c --command');
    return script === undefined ? prefix({ valued: '-u' })(args, input) : [{ script }];
  },
  env: prefix({ valued: '-u --unset', chdir: '-C --chdir', script: '-S --split-string' }),
  command: prefix({ inert: '-v -V' }),
  'builtin nohup setsid busybox toybox unbuffer chronic fakeroot cross-env corepack': prefix(),
  'exec xvfb-run': prefix({ valued: '-a -n -s' }),
  time: prefix({ valued: '-f -o --format --output' }),
  'nice ionice': prefix({ valued: '-n -c --adjustment --class' }),
  'stdbuf strace ltrace': prefix({ valued: '-i -o -e -s -p' }),
  timeout: prefix({ valued: '-s -k --signal --kill-after', skip: 1 }),
  'taskset chrt chroot gosu su-exec': prefix({ skip: 1 }),
  flock: prefix({ valued: '-w -E --timeout', skip: 1, script: '-c --command' }),
  watch: prefix({ valued: '-n --interval', joins: true }),
  ssh: prefix({ valued: '-b -c -D -E -F -i -J -l -L -o -p -R -S', skip: 1, joins: true, remote: true }),
  'docker podman docker-compose': (args, input) =>
    after('exec', container)(args.slice(+(args[0] === 'compose')), input),
  kubectl: (args) =>
    args.includes('exec') && args.includes('--') ? [{ words: args.slice(args.indexOf('--') + 1), remote: true }] : [],
  xargs,
  find,
  'fd fdfind': fd,
  parallel,
  'python pypy py': python,
  'npx bunx pnpx': npx,
  'npm pnpm yarn bun': after('exec x dlx', npx, JS_VALUED),
  uvx: runner,
  'uv poetry pipenv pdm hatch pipx conda mamba micromamba pixi': after('run', runner, UV_VALUED),
  'bundle asdf': after('exec', prefix()),
});

/** Looks through `sudo`, `env`, `xargs`, `sh -c` and their kin, one layer at a time. */
export function unwrap(program: string, args: string[], input: string | undefined): Inner[] {
  return WRAPPERS.get(program)?.(args, input) ?? [];
}

/** A program such as `$SUDO` or `$PYTHON` may run its arguments, so they are judged as if it did. */
export function unwrapUnknown(program: string, args: string[]): Inner[] {
  if (isKnown(program) || args.length === 0) return [];
  if (args[0] === '-c') return [];
  return args[0] === '-m' ? python(args, undefined) : [{ words: args }];
}
