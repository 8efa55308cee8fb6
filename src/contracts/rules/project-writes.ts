import { allOf, anyOf, type Matcher, withFlag, withNoVerb, withoutFlag, withVerb } from './matchers.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { jsValueFlags } from './shell/wrappers.js';

const CHECK_ONLY_FLAGS = '--check --check-only --diff --dry-run';

/** Formatters and fixers, which rewrite the files that they are given. */
export const REWRITERS = byName<Matcher>({
  'prettier gofmt goimports shfmt': withFlag('-w --write'),
  'eslint stylelint biome golangci-lint markdownlint': withFlag('--fix --write --apply'),
  'black isort rustfmt': withoutFlag(`${CHECK_ONLY_FLAGS} -c`),
  ruff: (options) => !options.has(CHECK_ONLY_FLAGS) && (options.operands[0] === 'format' || options.has('--fix')),
  'clang-format autopep8 yapf autoflake': withFlag('-i --in-place'),
  rubocop: withFlag('-a -A --autocorrect --auto-correct'),
  'jest vitest': withFlag('-u --update --updateSnapshot'),
  'cargo go deno': allOf(anyOf(withVerb('fmt fix'), withFlag('--fix')), ({ args }) => !args.includes('--check')),
  'terraform tofu': ({ args }) => args[0] === 'fmt' && !args.includes('-check'),
});

const JS_WRITES =
  'install i ci clean-install install-test it cit add remove rm uninstall update up upgrade dedupe ddp prune init create link pack pkg/set audit/fix workspaces/focus';
const javascript: Matcher = (options) => {
  const { args } = options;
  const [first, second] = options.operands;
  if (options.has('-g --global --dry-run') || args.includes('--check')) return false;
  const script = (among('run run-script', first) ? second : first) ?? '';
  const rewrites =
    /^(build|format|fmt|clean)$|(^|:)fix$/.test(script) || args.some((arg) => among('--fix --write', arg));
  return (first === 'version' && second !== undefined) || rewrites || withVerb(JS_WRITES)(options);
};

/** Package managers and builds, which write in the project that they are run in. */
export const BUILDERS = byName<Matcher>({
  'npm pnpm bun': javascript,
  yarn: anyOf(withNoVerb, javascript),
  'uv poetry pipenv pdm': allOf(
    withVerb('add remove sync lock init install update build'),
    withoutFlag(CHECK_ONLY_FLAGS),
  ),
  pip: (options) => options.args[0] === 'install' && /^\.\/?(\[|$)/.test(options.value('-e --editable') ?? ''),
  'bundle composer': withVerb('install add update require remove'),
  cargo: anyOf(withVerb('add remove update init clean'), allOf(withVerb('build'), withoutFlag('--target-dir'))),
  go: withVerb('get generate mod/tidy mod/init mod/vendor mod/edit'),
  tsc: ({ args }) => !args.some((arg) => /^(--(noemit|version|showconfig|listfilesonly|outdir)|-v)$/i.test(arg)),
  make: allOf(withVerb('clean distclean fmt format'), withoutFlag('-n --dry-run')),
});

/** The paths that a development tool writes, relative to the folder that it is run in. */
export function projectWrites({ program, args }: ShellCommand): { paths: string[]; overwrites: boolean } | undefined {
  if (!REWRITERS.has(program) && !BUILDERS.has(program)) return undefined;
  const options = new Options(args, `${jsValueFlags(program)} --config -e --editable`);
  if (options.has('--help')) return undefined;
  const folder = options.value('-C --prefix --dir --cwd') ?? '.';
  if (REWRITERS.get(program)?.(options)) {
    const files = options.operands.filter((operand) => !among('format check fmt fix lint run', operand));
    return { paths: files.length > 0 ? files : [folder], overwrites: true };
  }
  return BUILDERS.get(program)?.(options) ? { paths: [folder], overwrites: false } : undefined;
}
