const sets = new Map<string, ReadonlySet<string>>();

/** Lists are written in the source, and never come from a command, so there are only so many to keep. */
function setOf(list: string): ReadonlySet<string> {
  let set = sets.get(list);
  if (!set) sets.set(list, (set = new Set(list.split(' '))));
  return set;
}

/** A program's arguments, read as getopt would, knowing only which of its flags take a value. */
export class Options {
  readonly operands: string[] = [];
  readonly #flags: [name: string, value: string][] = [];

  /** Flags are given as one spaced list, such as `-o --output`. With `leading`, the first operand ends the flags. */
  constructor(args: string[], valued = '', leading = false) {
    const takesValue = setOf(valued);
    let ended = false;
    for (let at = 0; at < args.length; at++) {
      const arg = args[at] ?? '';
      if (ended || !/^-./s.test(arg)) {
        this.operands.push(arg);
        ended ||= leading;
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

/** A table whose keys are spaced lists of names, as a map from each name. */
export function byName<T>(table: Record<string, T>): ReadonlyMap<string, T> {
  return new Map(Object.entries(table).flatMap(([names, entry]) => names.split(' ').map((name) => [name, entry])));
}

export const among = (names: string, name: string | undefined): boolean => name !== undefined && setOf(names).has(name);
