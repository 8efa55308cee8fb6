// The rules write a list of words as one string with spaces, such as `-o --output`, to keep their tables short.
// No list comes from a command, so this cache is bounded.
const sets = new Map<string, ReadonlySet<string>>();

function setOf(list: string): ReadonlySet<string> {
  const set = sets.get(list) ?? new Set(list.split(/\s+/));
  sets.set(list, set);
  return set;
}

/** A program's arguments, split into flags and operands as getopt would. */
export class Options {
  readonly operands: string[] = [];
  readonly #flags: [name: string, value: string][] = [];

  /** `valueFlags` lists the flags that take a value. With `stopAtOperand`, all after the first operand are operands. */
  constructor(
    readonly args: string[],
    valueFlags = '',
    { stopAtOperand = false } = {},
  ) {
    const takesValue = setOf(valueFlags);
    let ended = false;
    for (let at = 0; at < args.length; at++) {
      const arg = args[at] ?? '';
      if (ended || !/^-./s.test(arg)) {
        this.operands.push(arg);
        ended ||= stopAtOperand;
      } else if (arg === '--') ended = true;
      else if (takesValue.has(arg)) this.#flags.push([arg, args[++at] ?? '']);
      else if (arg.startsWith('--')) {
        const [name = ''] = arg.split('=', 1);
        this.#flags.push([name, arg.slice(name.length + 1)]);
      } else {
        for (let index = 1; index < Math.min(arg.length, 64); index++) {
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
}

/** Turns a table whose keys are lists of names into a map from each name. */
export function byName<T>(table: Record<string, T>): ReadonlyMap<string, T> {
  return new Map(Object.entries(table).flatMap(([names, entry]) => names.split(' ').map((name) => [name, entry])));
}

export const among = (names: string, name: string | undefined): boolean => name !== undefined && setOf(names).has(name);
