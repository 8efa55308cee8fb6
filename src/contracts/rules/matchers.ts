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

/** Matches a package manager's or a build tool's verb. A verb of two words is written with a slash: `pip/install`. */
export function withVerb(verbs: string): Matcher {
  return ({ operands }) => {
    // The verb comes later in `cargo +nightly install` and in `yarn workspace app add`.
    let start = operands[0]?.startsWith('+') ? 1 : 0;
    if (operands[0] === 'workspace') start = 2;
    const [first, second] = operands.slice(start);
    return among(verbs, first) || among(verbs, `${first}/${second}`);
  };
}

/** Matches `yarn` or `bundle` with no verb, which installs. */
export const withNoVerb: Matcher = (options) => options.operands.length === 0 && !options.has('-v --version');
