import { HOME, locate, UNKNOWN } from './values.js';

const MOST_VARIABLES = 256;
const LONGEST_VALUE = 4096;
const GIVEN: ReadonlyMap<string, string> = new Map(Object.entries({ HOME, TMPDIR: '/tmp' }));

/** What a shell remembers from one command to the next, as far as the script itself shows it. */
export class Scope {
  /** `$1` and those after it. */
  args: string[] | undefined;
  /** The programs that the commands here are run through, outermost first. A substitution is `$()`. */
  via: string[] = [];
  remote = false;
  /** Shared with forks, so it is replaced and never changed. */
  #variables = GIVEN;
  #earlier = UNKNOWN;

  constructor(public cwd: string) {}

  /** A subshell's scope, whose changes stay its own. */
  fork(via?: string): Scope {
    const fork = new Scope(this.cwd);
    fork.args = this.args;
    fork.remote = this.remote;
    fork.#variables = this.#variables;
    fork.#earlier = this.#earlier;
    fork.via = via ? [...this.via, via] : this.via;
    return fork;
  }

  get(name: string): string | undefined {
    if (name === 'PWD') return this.cwd;
    if (name === '@' || name === '*') return this.args?.join(' ');
    return /^[1-9]$/.test(name) ? this.args?.[Number(name) - 1] : this.#variables.get(name);
  }

  set(name: string, value: string): void {
    if (this.#variables.size < MOST_VARIABLES || this.#variables.has(name))
      this.#variables = new Map(this.#variables).set(name, value.length > LONGEST_VALUE ? UNKNOWN : value);
  }

  /** Follows `cd`, `pushd` and `popd`, and ignores other programs. */
  follow(program: string, args: string[]): void {
    if (program !== 'cd' && program !== 'pushd' && program !== 'popd') return;
    const target = program === 'popd' ? '-' : (args.find((arg) => !/^-./.test(arg)) ?? HOME);
    [this.cwd, this.#earlier] = [target === '-' ? this.#earlier : locate(this.cwd, target), this.cwd];
  }
}
