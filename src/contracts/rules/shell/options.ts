// The rules write a list of words as one string with spaces, such as `-o --output`, to keep their tables short.
// No list comes from a command, so this cache is bounded.
const sets = new Map<string, ReadonlySet<string>>();

function setOf(list: string): ReadonlySet<string> {
  const set = sets.get(list) ?? new Set(list.split(/\s+/));
  sets.set(list, set);
  return set;
}

/** These words are taken for a verb even after a flag, as in `npm -s run install`. */
const COMMON_VERBS = 'run exec show view info list ls search help why explain get describe logs remove uninstall';
const MAX_UNLISTED_VALUES = 16;

/** A program's arguments, split into flags and operands as getopt would. */
export class Options {
  readonly operands: string[] = [];
  readonly #flags: [name: string, value: string][] = [];
  /** Where each operand stands in `args`, and whether the flag before it could have taken it as a value. */
  readonly #places: { at: number; mayBeValue: boolean }[] = [];

  /** `valueFlags` lists the flags that take a value. With `stopAtOperand`, all after the first operand are operands. */
  constructor(
    readonly args: string[],
    valueFlags = '',
    { stopAtOperand = false } = {},
  ) {
    const takesValue = setOf(valueFlags);
    let ended = false;
    let openFlagAt: number | undefined;
    for (let at = 0; at < args.length; at++) {
      const arg = args[at] ?? '';
      if (ended || !/^-./s.test(arg)) {
        this.operands.push(arg);
        this.#places.push({ at, mayBeValue: openFlagAt === at - 1 && !among(COMMON_VERBS, arg) });
        ended ||= stopAtOperand;
      } else if (arg === '--') ended = true;
      else if (takesValue.has(arg)) this.#flags.push([arg, args[++at] ?? '']);
      else if (arg.startsWith('--')) {
        const [name = ''] = arg.split('=', 1);
        this.#flags.push([name, arg.slice(name.length + 1)]);
        if (name === arg) openFlagAt = at;
      } else {
        if (!arg.includes('=')) openFlagAt = at;
        // What follows an equals sign is a value, as in `-chdir=infra`, and not more flags.
        for (let index = 1; index < Math.min(arg.length, 64) && arg[index] !== '='; index++) {
          const name = `-${arg[index]}`;
          this.#flags.push([name, takesValue.has(name) ? arg.slice(index + 1) || (args[++at] ?? '') : '']);
          if (takesValue.has(name)) break;
        }
      }
    }
  }

  values(flags: string): string[] {
    const names = setOf(flags);
    return this.#flags.filter(([name]) => names.has(name)).map(([, value]) => value);
  }

  value(flags: string): string | undefined {
    return this.values(flags).at(-1);
  }

  has(flags: string): boolean {
    return this.values(flags).length > 0;
  }

  /**
   * The indexes in `operands`, from `start` on, at which a verb may stand. No table lists every flag that takes a
   * value, so an operand that follows a flag may be either that flag's value or the verb.
   */
  verbIndexes(start = 0): number[] {
    const places = this.#places.slice(start, start + MAX_UNLISTED_VALUES);
    const last = places.findIndex(({ mayBeValue }) => !mayBeValue);
    return places.slice(0, last < 0 ? undefined : last + 1).map((_, index) => start + index);
  }

  /** The arguments after the verb, if it is one of `verbs`. */
  argsAfter(verbs: string): string[] | undefined {
    const index = this.verbIndexes().find((one) => among(verbs, this.operands[one]));
    const place = index === undefined ? undefined : this.#places[index];
    return place && this.args.slice(place.at + 1);
  }
}

/** Turns a table whose keys are lists of names into a map from each name. */
export function byName<T>(table: Record<string, T>): ReadonlyMap<string, T> {
  return new Map(Object.entries(table).flatMap(([names, entry]) => names.split(' ').map((name) => [name, entry])));
}

export const among = (names: string, name: string | undefined): boolean => name !== undefined && setOf(names).has(name);
