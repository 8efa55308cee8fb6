import { among, type Options } from './shell/options.js';

/** Tests a command's arguments. The rules' tables hold one for each program. */
export type Matcher = (options: Options) => boolean;

export const always: Matcher = () => true;

export function anyOf(...matchers: Matcher[]): Matcher {
  return (options) => matchers.some((matches) => matches(options));
}

export function allOf(...matchers: Matcher[]): Matcher {
  return (options) => matchers.every((matches) => matches(options));
}

export function withFlag(flags: string): Matcher {
  return (options) => options.has(flags);
}

export function withoutFlag(flags: string): Matcher {
  return (options) => !options.has(flags);
}

export function withArg(pattern: RegExp): Matcher {
  return ({ args }) => args.some((arg) => pattern.test(arg));
}

/** Matches if one of the first `count` operands is in the list. */
export function withOperand(names: string, count = 1): Matcher {
  return ({ operands }) => operands.slice(0, count).some((operand) => among(names, operand));
}

/** Matches a tool's verb, whatever options come before it. A verb of two words has a slash: `pip/install`. */
export function withVerb(verbs: string): Matcher {
  return (options) => {
    const { operands } = options;
    const matchesFrom = (start: number): boolean =>
      options.verbIndexes(start).some((at) => {
        const first = operands[at] ?? '';
        if (among(verbs, first)) return true;
        if (options.verbIndexes(at + 1).some((next) => among(verbs, `${first}/${operands[next]}`))) return true;
        // The verb comes later in `cargo +nightly install` and in `yarn workspace app add`.
        if (start > 0) return false;
        return first.startsWith('+') ? matchesFrom(at + 1) : first === 'workspace' && matchesFrom(at + 2);
      });
    return matchesFrom(0);
  };
}

/** Matches `yarn` or `bundle` with no verb, which installs. A number, a path or a URL is some flag's value. */
export const withNoVerb: Matcher = (options) =>
  options.verbIndexes().length === options.operands.length &&
  options.operands.every((operand) => /^\d+$|\//.test(operand) && options.args[0] !== operand) &&
  !options.has('-v --version');
