import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { bare, flagged, type Test, unless, valuedFor, verbs } from './verbs.js';

const CHECKS = '--check --check-only --diff --dry-run';

/** Formatters and fixers, which rewrite the files that they are given. */
const REWRITERS = byName<Test>({
  'prettier gofmt goimports shfmt': flagged('-w --write'),
  'eslint stylelint biome golangci-lint markdownlint': flagged('--fix --write --apply'),
  'black isort rustfmt': unless(`${CHECKS} -c`),
  ruff: (options) => !options.has(CHECKS) && (options.operands[0] === 'format' || options.has('--fix')),
  'clang-format autopep8 yapf autoflake': flagged('-i --in-place'),
  rubocop: flagged('-a -A --autocorrect --auto-correct'),
  'jest vitest': flagged('-u --update --updateSnapshot'),
  'cargo go deno': (options, args) =>
    (verbs('fmt fix')(options, args) || options.has('--fix')) && !args.includes('--check'),
  'terraform tofu': (_, args) => args[0] === 'fmt' && !args.includes('-check'),
});

const JS =
  'install i ci add remove rm uninstall update up upgrade dedupe prune init create link pack pkg/set audit/fix';
const javascript: Test = (options, args) => {
  const [first, second] = options.operands;
  if (options.has('-g --global --dry-run') || args.includes('--check')) return false;
  const script = (among('run run-script', first) ? second : first) ?? '';
  const rewrites =
    /^(build|format|fmt|clean)$|(^|:)fix$/.test(script) || args.some((arg) => among('--fix --write', arg));
  return (first === 'version' && second !== undefined) || rewrites || verbs(JS)(options, args);
};

/** Package managers and builds, which write in the project that they are run in. */
const BUILDERS = byName<Test>({
  'npm pnpm bun': javascript,
  yarn: (options, args) => bare(options, args) || javascript(options, args),
  'uv poetry pipenv pdm': (options, args) =>
    verbs('add remove sync lock init install update build')(options, args) && !options.has(CHECKS),
  pip: (options, args) => args[0] === 'install' && /^\.\/?(\[|$)/.test(options.value('-e --editable') ?? ''),
  'bundle composer': verbs('install add update require remove'),
  cargo: (options, args) =>
    verbs('add remove update init clean')(options, args) ||
    (verbs('build')(options, args) && !options.has('--target-dir')),
  go: verbs('get generate mod/tidy mod/init mod/vendor mod/edit'),
  tsc: (_, args) => !args.some((arg) => /^(--(noemit|version|showconfig|listfilesonly|outdir)|-v)$/i.test(arg)),
  make: (options, args) => verbs('clean distclean fmt format')(options, args) && !options.has('-n --dry-run'),
});

/** What a development tool writes, relative to the folder that it is run in. */
export function projectWrites({ program, args }: ShellCommand): { paths: string[]; overwrites: boolean }[] {
  const [rewrites, builds] = [REWRITERS.get(program), BUILDERS.get(program)];
  if (!rewrites && !builds) return [];
  const options = new Options(args, `${valuedFor(program)} --config -e --editable`);
  if (options.has('--help')) return [];
  const folder = options.value('-C --prefix --dir --cwd') ?? '.';
  if (!rewrites?.(options, args)) return builds?.(options, args) ? [{ paths: [folder], overwrites: false }] : [];
  const files = options.operands.filter((operand) => !among('format check fmt fix lint run', operand));
  return [{ paths: files.length > 0 ? files : [folder], overwrites: true }];
}
