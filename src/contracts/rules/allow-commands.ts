import { LRUCache } from 'lru-cache';
import type { SimpleCommand } from './shell/scope.js';
import { readSimpleCommand } from './shell/syntax.js';
import { climbsIn, isKnown } from './shell/values.js';

/** The rules that judge shell commands, and so the ones that `allow_commands` goes with. */
export const COMMAND_RULES = ['deny_destructive_bash', 'deny_install', 'read_only', 'deny_api_mutation'] as const;
export type CommandRule = (typeof COMMAND_RULES)[number];

export const judgesCommands = (rule: string): rule is CommandRule => COMMAND_RULES.some((one) => one === rule);

/** Says what is wrong with a pattern of `allow_commands`, if anything. */
export function patternFault(pattern: string): string | undefined {
  const [program] = readSimpleCommand(pattern) ?? [];
  if (!program)
    return 'must be a single command, such as rm -rf build/*, with no list, pipe, redirection, variable or substitution';
  return program.includes('*') ? "must begin with a program's name, with no * in it" : undefined;
}

/** Matches a sequence against a pattern in which `*` stands for any run of items. */
function matchesSequence(
  pattern: ArrayLike<string>,
  items: ArrayLike<string>,
  matchesItem: (wanted: string, item: string) => boolean,
): boolean {
  let next = 0;
  let lastWildcard: { next: number; at: number } | undefined;
  for (let at = 0; at < items.length;) {
    const wanted = pattern[next];
    if (wanted === '*') {
      next++;
      lastWildcard = { next, at };
    } else if (wanted !== undefined && matchesItem(wanted, items[at] ?? '')) {
      next++;
      at++;
    } else if (lastWildcard) {
      lastWildcard.at++;
      ({ next, at } = lastWildcard);
    } else return false;
  }
  while (pattern[next] === '*') next++;
  return next === pattern.length;
}

const matchesWord = (pattern: string, word: string): boolean => matchesSequence(pattern, word, (a, b) => a === b);

const parsedPatterns = new LRUCache<string, string[]>({
  max: 8192,
  memoMethod: (pattern) => readSimpleCommand(pattern) ?? [],
});

function matches(pattern: string[], { program, args, literal }: SimpleCommand): boolean {
  const words = [program, ...args];
  if (!literal || program !== pattern[0] || !matchesSequence(pattern, words, matchesWord)) return false;
  // A wildcard stands neither for a `..` nor for what is only known at run time, as the arguments from xargs are.
  const unknown = (all: string[]): number => all.filter((word) => !isKnown(word)).length;
  const climbs = (all: string[]): number => all.reduce((sum, word) => sum + climbsIn(word), 0);
  return climbs(words) <= climbs(pattern) && unknown(words) <= unknown(pattern);
}

/** Whether a pattern matches a command, or a wrapper that runs nothing but that command. */
export function isAllowed(patterns: string[], command: SimpleCommand): boolean {
  if (patterns.some((pattern) => matches(parsedPatterns.memo(pattern), command))) return true;
  return command.wrapper !== undefined && isAllowed(patterns, command.wrapper);
}
