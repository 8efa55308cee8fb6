import { HOME, isTemporary, LIST, locate, UNKNOWN } from './values.js';

const MAX_VARIABLES = 256;
const MAX_VALUE_LENGTH = 4096;
const INITIAL_VARIABLES: ReadonlyMap<string, string> = new Map(Object.entries({ HOME, TMPDIR: '/tmp' }));

/** A program with its arguments, which may hold UNKNOWN. */
export interface SimpleCommand {
  /** This is empty for a redirection that belongs to no single program. */
  program: string;
  args: string[];
  /** True if no variable or substitution went into its words. */
  literal: boolean;
  /** The command that runs this one as its arguments, as `sudo` does, or as the whole of a script. */
  wrapper: SimpleCommand | undefined;
}

/** A shell's folder, variables and arguments, as far as the script itself shows them. */
export class Scope {
  /** The positional parameters, from `$1` on. */
  args: string[] | undefined;
  /** The programs that the commands here are run through, outermost first. A substitution is `$()`. */
  via: string[] = [];
  remote = false;
  /** False inside a wrapper whose own words were not literal. */
  literal = true;
  /** Forks do not inherit this. */
  wrapper: SimpleCommand | undefined;
  /** Forks share this map, so `set` replaces it and never changes it. */
  #variables = INITIAL_VARIABLES;
  #previousCwd = UNKNOWN;

  constructor(public cwd: string) {}

  /** Returns a subshell's scope. Changes to it do not reach this one. */
  fork(via?: string): Scope {
    const fork = new Scope(this.cwd);
    fork.args = this.args;
    fork.remote = this.remote;
    fork.literal = this.literal;
    fork.#variables = this.#variables;
    fork.#previousCwd = this.#previousCwd;
    fork.via = via ? [...this.via, via] : this.via;
    return fork;
  }

  get variables(): ReadonlyMap<string, string> {
    return this.#variables;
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

  /**
   * Takes the variables that a branch or a function left. The branch may not have run, and the function's variables may
   * be local, so one that has newly come to point at /tmp keeps its earlier value.
   */
  adopt({ variables }: Scope, before: ReadonlyMap<string, string>): void {
    this.#variables = variables;
    if (before === variables) return;
    for (const [name, value] of variables) {
      const earlier = before.get(name);
      if (earlier && isTemporary(value) && !isTemporary(earlier)) this.set(name, earlier);
    }
  }

  /** Follows the builtins that change the folder or forget a variable's value, and ignores other programs. */
  follow(program: string, args: string[]): void {
    if (program === 'read' || program === 'unset')
      for (const name of args.slice(0, MAX_VARIABLES)) this.set(name, program === 'read' ? LIST : UNKNOWN);
    if (program !== 'cd' && program !== 'pushd' && program !== 'popd') return;
    const target = program === 'popd' ? '-' : (args.find((arg) => !/^-./.test(arg)) ?? HOME);
    const next = target === '-' ? this.#previousCwd : locate(this.cwd, target);
    this.#previousCwd = this.cwd;
    this.cwd = next;
  }
}
