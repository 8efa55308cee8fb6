import { posix } from 'node:path';
import { among, Options } from './options.js';

/** Marks the part of a word that is only known at run time. As a character, it survives the second parse of `sh -c`. */
export const UNKNOWN = '\uE000';
/** An unknown value that may stand for many words, such as a loop's variable or an unquoted substitution. */
export const LIST = `${UNKNOWN}\uE001`;
/** The unknown part of a name that mktemp has made. */
export const TEMPORARY_NAME = `${UNKNOWN}\uE002`;
export const WORKSPACE = '/workspace';
export const HOME = `/home/${UNKNOWN}`;
const MAX_PATH_LENGTH = 4096;

export const isKnown = (word: string): boolean => !word.includes(UNKNOWN);

export const isTemporary = (path: string): boolean => /^(\/var)?\/tmp(\/|$)/.test(path);

/** Writes a word for people, with `*` for each unknown part. */
export const shown = (word: string): string => word.replace(/\uE000[\uE001\uE002]?/g, '*');

/** Counts the `..` in a path, and the globs and braces that the shell could expand to one. */
export const climbsIn = (path: string): number => path.match(/(?<=^|[/{},=])\.(\.(?![\w.])|[*?[{},])/g)?.length ?? 0;

/** Resolves a path against `cwd`. The result is UNKNOWN if not even its beginning is known. */
export function locate(cwd: string, path: string): string {
  const whole = path.startsWith('/') || path.startsWith(UNKNOWN) ? path : `${cwd}/${path}`;
  return whole.startsWith('/') && whole.length <= MAX_PATH_LENGTH ? posix.resolve(whole) : UNKNOWN;
}

/** A program's name without its folder or its version: `/usr/bin/python3.12` is `python`. */
export function programOf(word: string): string {
  return word.slice(word.lastIndexOf('/') + 1).replace(/^(python|pypy|pip|perl|ruby|php)[\d.]+$/, '$1');
}

/** The folders that `find` starts from. */
export function findRoots(args: string[]): string[] {
  const given = args.filter((arg) => !among('-H -L -P', arg));
  const end = given.findIndex((arg) => /^[-(!]/.test(arg));
  return end === 0 || given.length === 0 ? ['.'] : given.slice(0, end < 0 ? undefined : end);
}

const unescaped = (text: string): string => text.replace(/\\[n0]/g, '\n');

/** Predicts what a command prints, for the few programs whose output follows from their arguments. */
export function outputOf(program: string, args: string[], cwd: string, input: string | undefined): string | undefined {
  switch (program) {
    case 'echo':
      return unescaped(args.slice(/^-[neE]+$/.test(args[0] ?? '') ? 1 : 0).join(' '));
    case 'printf': {
      const [format = '', ...values] = args;
      return [unescaped(format).replace(/%[sb]/g, () => values.shift() ?? ''), ...values].join('\n');
    }
    case 'cat':
      return args.every((arg) => arg === '-') ? input : undefined;
    case 'tee':
      return input;
    case 'realpath':
      return args.length === 1 ? locate(cwd, args[0] ?? '') : undefined;
    case 'pwd':
      return cwd;
    case 'which':
    case 'command':
      return program === 'which' || args[0] === '-v' ? args.at(-1) : undefined;
    case 'find': {
      const [root, ...more] = findRoots(args);
      return more.length === 0 ? `${root}/${LIST}` : undefined;
    }
    case 'git':
      return args.some((arg) => among('ls-files --name-only', arg)) ? `./${LIST}` : undefined;
    case 'mktemp': {
      const options = new Options(args, '-p --suffix');
      const [template] = options.operands;
      const folder = options.value('-p --tmpdir') || (template && !options.has('-t --tmpdir') ? '' : '/tmp');
      return locate(cwd, posix.join(folder, `${template ?? 'tmp.'}${TEMPORARY_NAME}`));
    }
    default:
      return undefined;
  }
}

/** The paths at which `ln -s` may make a link: its last operand, or a name inside that. */
export function linksMadeBy(program: string, args: string[], cwd: string): string[] {
  const options = program === 'ln' ? new Options(args) : undefined;
  if (!options?.has('-s --symbolic')) return [];
  const [target = '', name = '.'] = options.operands;
  const inside = locate(cwd, `${name}/${posix.basename(target)}`);
  return /(^|\/)\.?$/.test(name) ? [inside] : [inside, locate(cwd, name)];
}

/** Whether a path is in the workspace, or cannot be shown not to be. */
export function inWorkspace(cwd: string, path: string): boolean {
  const located = locate(cwd, path.replace(/^~(?=\/)/, HOME));
  const [, top = ''] = located.split('/');
  return `/${top}` === WORKSPACE || located === UNKNOWN || /[*?]/.test(top);
}
