import { HOME, locate, UNKNOWN } from './values.js';

const MAX_VARIABLES = 256;
const MAX_VALUE_LENGTH = 4096;
const INITIAL_VARIABLES: ReadonlyMap<string, string> = new Map(Object.entries({ HOME, TMPDIR: '/tmp' }));

/** A shell's folder, variables and arguments, as far as the script itself shows them. */
export class Scope {
  /** The positional parameters, from `$1` on. */
  args: string[] | undefined;
  /** The programs that the commands here are run through, outermost first. A substitution is `$()`. */
  via: string[] = [];
  remote = false;
  /** Forks share this map, so `set` replaces it and never changes it. */
  #variables = INITIAL_VARIABLES;
  #previousCwd = UNKNOWN;

  constructor(public cwd: string) {}

  /** Returns a subshell's scope. Changes to it do not reach this one. */
  fork(via?: string): Scope {
    const fork = new Scope(this.cwd);
    fork.args = this.args;
    fork.remote = this.remote;
    fork.#variables = this.#variables;
    fork.#previousCwd = this.#previousCwd;
    fork.via = via ? [...this.via, via] : this.via;
    return fork;
  }

  get(name: string): string | undefined {
    if (name === 'PWD') return this.cwd;
    if (name === '@' || name === '*') return this.args?.join(' ');
    return /^[1-9]$/.test(name) ? this.args?.[Number(name) - 1] : this.#variables.get(name);
  }

  set(name: string, value: string): void {
    if (this.#variables.size < MAX_VARIABLES || this.#variables.has(name))
      this.#variables = new Map(this.#variables).set(name, value.length > MAX_VALUE_LENGTH ? UNKNOWN : value);
  }

  /** Follows `cd`, `pushd` and `popd`, and ignores other programs. */
  followCd(program: string, args: string[]): void {
    if (program !== 'cd' && program !== 'pushd' && program !== 'popd') return;
    const target = program === 'popd' ? '-' : (args.find((arg) => !/^-./.test(arg)) ?? HOME);
    const next = target === '-' ? this.#previousCwd : locate(this.cwd, target);
    this.#previousCwd = this.cwd;
    this.cwd = next;
  }
}
