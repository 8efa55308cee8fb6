import { among, type Options } from './shell/options.js';
import { JS_VALUED } from './shell/wrappers.js';

/** A question about a tool's arguments. */
export type Test = (options: Options, args: string[]) => boolean;

/** Verbs are separated by spaces, and a verb of two words is joined by a slash. */
export const verbs =
  (names: string): Test =>
  ({ operands }) => {
    // `cargo +nightly install` and `yarn workspace app add`.
    const [first, second] = operands.slice(operands[0]?.startsWith('+') ? 1 : operands[0] === 'workspace' ? 2 : 0);
    return among(names, first) || among(names, `${first}/${second}`);
  };

export const flagged =
  (flags: string) =>
  (options: Options): boolean =>
    options.has(flags);

export const unless =
  (flags: string) =>
  (options: Options): boolean =>
    !options.has(flags);

/** With no verb, yarn and bundler install. */
export const bare: Test = (options) => options.operands.length === 0 && !options.has('-v --version');

/** `-w` takes a value for npm, and none for pnpm. */
export const valuedFor = (program: string): string => (program === 'npm' ? `${JS_VALUED} -w` : JS_VALUED);
