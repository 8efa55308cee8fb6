import { among, Options } from './options.js';
import { takesOnlyData, TEXT_TOOLS } from './programs.js';
import { programOf } from './values.js';
import type { Wrapped } from './wrappers.js';

/** Whether the reader or a rule has an entry for a program. */
export type IsListed = (program: string) => boolean;

const INTERPRETERS = 'sh bash dash zsh ash ksh source . python pypy py node tsx ts-node ruby perl php';
/** After one of these, even a listed program may run the rest of its arguments. */
const RUNNING_WORDS = 'exec x run do watch shell develop ssh rsh debug execute-command --run --command';
/** The words after one of these verbs are names or text. */
const NAMING_VERBS = `install add remove uninstall update upgrade why info view show list ls search help explain which where
  completion create send message comment note notify say`;
const RECORDS_TEXT = /^(log|notify|say|print|echo|message|comment|note|search)(-send|\.\w+)?$/;
const TEXT_FLAGS = '-m -k -p --message --title --body --text --summary --description --reason --prompt --grep --query';
const SCRIPT_FLAGS = '-c -C -x --command --cmd --run --exec --shell --script';
/** As an argument, each of these is more often a tool's own verb than the program of that name. */
const ORDINARY_WORDS = `install patch rename split wipe halt shutdown reboot ed ex black http https zip source . alias trap eval
  watch exec command parallel`;
const PROSE = /\s(is|are|was|were|has|the|and|not|should|failed|done|finished)(\s|$)/;
/** This bounds the cost, since each guess is read in turn. */
const MAX_GUESSES = 4;

/** The arguments in which a program could have been given a command. */
function openArgs(program: string, args: string[], isListed: IsListed): string[] {
  if (takesOnlyData(program) || RECORDS_TEXT.test(program)) return [];
  if (among(INTERPRETERS, program)) {
    const options = new Options(args, '', { stopAtOperand: true });
    const [file = '', ...rest] = options.operands;
    return options.has('-c -e -E -n -p --eval --print') || RECORDS_TEXT.test(programOf(file)) ? [] : rest;
  }
  // These run any program of the project whose name is not one of their own verbs.
  if (among('yarn pnpm bun', program)) return new Options(args).argsAfter('rm unlink test') ? [] : args;
  if (!isListed(program)) return args;
  // After a long flag, a word as short as `x` or `do` is more likely that flag's value.
  const isValue = (at: number): boolean => (args[at]?.length ?? 0) <= 2 && /^--[^=]+$/.test(args[at - 1] ?? '');
  const at = args.findIndex((arg, index) => among(RUNNING_WORDS, arg) && !isValue(index));
  return at < 0 ? [] : args.slice(at);
}

function namesProgram(word: string, isListed: IsListed): boolean {
  const program = programOf(word);
  return (!word.includes('/') || word.includes('bin/')) && isListed(program) && !among(ORDINARY_WORDS, program);
}

function isScript(text: string, flag: string, isListed: IsListed): boolean {
  const [first = ''] = text.trimStart().split(/\s/, 1);
  return among(SCRIPT_FLAGS, flag) || ((first === 'cd' || namesProgram(first, isListed)) && !PROSE.test(text));
}

/**
 * Finds the commands that a program may run although it is not a listed wrapper: what follows `--`, what begins with
 * the name of a listed program, and a quoted script.
 */
export function guessWrapped(program: string, allArgs: string[], isListed: IsListed): Wrapped[] {
  const args = openArgs(program, allArgs, isListed);
  const dashes = args.includes('--') ? args.indexOf('--') : args.length;
  const lastOperand = args.findLastIndex((arg) => !arg.startsWith('-'));
  const place = { guessed: true, remote: among('ssh rsh execute-command', args[0]) };
  const guesses: Wrapped[] = [];
  for (let at = 0; at < dashes && guesses.length < MAX_GUESSES; at++) {
    const [word = '', previous = ''] = [args[at], args[at - 1]];
    const [, flag = previous, value = word] = /^(--[\w-]+)=(.*)$/s.exec(word) ?? [];
    const mayBeValue = /^-[^=]+$/.test(flag);
    if (/\s/.test(value)) {
      if (!among(TEXT_FLAGS, flag) && isScript(value, flag, isListed)) guesses.push({ script: value, ...place });
      continue;
    }
    const isCommand = at < lastOperand && namesProgram(word, isListed);
    if (isCommand) guesses.push({ words: args.slice(at), ...place });
    if (mayBeValue) continue;
    // A later `--` belongs to a text tool, unless the word only ends a list of names, as in `guix shell git -- make`.
    if (among(TEXT_TOOLS, word) && at + 1 < dashes) return guesses;
    if ((isCommand && !among(RUNNING_WORDS, word)) || among(NAMING_VERBS, word)) break;
  }
  const [first, ...rest] = args.slice(dashes + 1);
  if (first === undefined || first.startsWith('-')) return guesses;
  if (!/\s/.test(first)) return [...guesses, { words: [first, ...rest], ...place }];
  return isScript(first, '', isListed) ? [...guesses, { script: first, ...place }] : guesses;
}
