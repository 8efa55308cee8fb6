import type * as Bash from 'unbash';
import { forEachChild, parse } from 'unbash';
import { withDeadline } from './deadline.js';
import { downloadsOf } from './downloads.js';
import { guessWrapped, type IsListed } from './guesses.js';
import { Scope, type SimpleCommand } from './scope.js';
import { isLiteral, soleCommandOf, withHome } from './syntax.js';
import { isKnown, isTemporary, linksMadeBy, LIST, locate, outputOf, programOf, UNKNOWN, WORKSPACE } from './values.js';
import { STDIN, unwrap, unwrapUnknown, type Wrapped } from './wrappers.js';

/** One program that a script would run, wherever it stands. Its words may hold UNKNOWN. */
export interface ShellCommand extends SimpleCommand, Pick<Scope, 'cwd' | 'via' | 'remote' | 'variables'> {
  /** Its arguments, without the command that it runs if it is a wrapper. */
  ownArgs: string[];
  /** The symbolic links that the script has made by then. */
  links: readonly string[];
  /** The files that the shell opens for it to write. */
  redirects: { path: string; appends: boolean }[];
  /** Its standard input, if the script spells that out. */
  input: string | undefined;
  /** The contents of the files among its arguments that the script itself wrote. */
  writtenFiles: string[];
  /** True for a wrapper such as `sudo`. The commands that it runs follow it in the list. */
  wraps: boolean;
  /** If it runs a script that is only known at run time, these are the programs that may produce that script. */
  scriptFrom: string[];
}

export interface ShellScript {
  commands: ShellCommand[];
  /** Why the list may lack some of what would run. */
  unreadable?: string;
}

const MAX_LENGTH = 2 ** 20;
/** The most characters that may be parsed or expanded. Each syntax node and each word counts as NODE_COST. */
const BUDGET = 8 * MAX_LENGTH;
const NODE_COST = 64;
const MAX_DEPTH = 24;
const MAX_LINKS = 64;
/** The body of a loop over this many values or fewer is read once for each. */
const MAX_UNROLLED = 3;
/** The parser takes minutes over some malformed input, such as thousands of unclosed `$(`. */
const DEADLINE_MS = 1000;
/** The path that bash gives to `<(…)`. */
const SUBSTITUTION_FILE = '/dev/fd/63';
/** A file is run by a shell if it has no `#!` line, or one that names a shell. */
const SHELL_SCRIPT = /^(?!#!)|^#!.{0,64}\b(ba|da|z)?sh\b/;

/** What a command's place in the script adds to its words. */
type Given = Partial<Pick<ShellCommand, 'redirects' | 'literal' | 'variables'>>;

interface ReadOptions {
  cwd?: string;
  /** Whether variables take the values that the script gives them. Otherwise they are UNKNOWN. */
  followVariables?: boolean;
  /** With this, a listed program is also found among the arguments of a program that is not a listed wrapper. */
  isListed?: IsListed;
}

/** A command's standard input. */
interface Stdin {
  text?: string;
  /** The index in `commands` at which the pipeline that produces the text begins. */
  pipelineStart?: number;
}

/** The beginning that a loop's values share, up to the first character that the shell could expand. */
function sharedStart(items: string[]): string {
  let [start = ''] = /^[^*?[{\uE000]{0,256}/.exec(items[0] ?? '') ?? [];
  for (const item of items) while (!item.startsWith(start)) start = start.slice(0, -1);
  return items.some((item) => item.includes('..')) ? '' : start;
}

class Reader implements ShellScript {
  readonly commands: ShellCommand[] = [];
  unreadable?: string;
  readonly #functions = new Map<string, { body: Bash.SyntaxNode; scope: Scope; called: boolean }>();
  /** The files that the script itself writes, with their content if it is known. */
  readonly #files = new Map<string, string | undefined>();
  /** A trap runs last, so it is read with the values that the variables have by then. */
  readonly #traps: (() => void)[] = [];
  #links: readonly string[] = [];
  #budget = BUDGET;

  constructor(
    private readonly followVariables: boolean,
    private readonly isListed?: IsListed,
  ) {}

  read(source: string, scope: Scope): void {
    if (source.length > MAX_LENGTH) throw new RangeError('Too long.');
    this.#walk(parse(source), scope);
    for (const readTrap of this.#traps) readTrap();
    // Another command may call a function that this one only defines.
    for (const { body, scope: where, called } of this.#functions.values()) if (!called) this.#walk(body, where.fork());
  }

  #spend(cost: number, { via }: Scope): void {
    this.#budget -= cost;
    if (this.#budget < 0 || via.length > MAX_DEPTH) throw new RangeError('Too intricate.');
  }

  /** Collects the commands in a node, and returns what the node prints if that is known. */
  #walk(node: Bash.SyntaxNode, scope: Scope, stdin: Stdin = {}): string | undefined {
    this.#spend(node.type === 'Script' ? NODE_COST + node.end - node.pos : NODE_COST, scope);
    if (node.type === 'Script' && node.errors?.[0]) this.unreadable ??= 'it is not valid Bash';
    switch (node.type) {
      case 'Command':
        return this.#command(node, scope, stdin);
      case 'CommandExpansion':
      case 'ProcessSubstitution':
        return node.script && this.#walk(node.script, scope.fork('$()'));
      case 'Subshell':
        return this.#walk(node.body, scope.fork(), stdin);
      case 'Pipeline': {
        const { pipelineStart = this.commands.length } = stdin;
        const own = (): Scope => (node.commands.length > 1 ? scope.fork() : scope);
        return node.commands.reduce((text, command) => this.#walk(command, own(), { text, pipelineStart }), stdin.text);
      }
      case 'Redirected': {
        const { redirects, input } = this.#redirects(node.redirects, scope, stdin);
        if (redirects.length > 0) this.#run([], scope, {}, { redirects });
        return this.#walk(node.command, scope, { ...stdin, text: input });
      }
      case 'Function':
        this.#functions.set(node.name.value, { body: node.body, scope, called: false });
        return undefined;
      case 'For': {
        const items = node.wordlist?.flatMap((word) => this.#fields(word, scope)) ?? [];
        const isShort = items.length > 0 && items.length <= MAX_UNROLLED;
        for (const value of isShort ? items : [sharedStart(items) + LIST]) {
          scope.set(node.name.value, value);
          this.#walk(node.body, scope, stdin);
        }
        return undefined;
      }
      default: {
        const printed: (string | undefined)[] = [];
        const { variables, cwd } = scope;
        forEachChild(node, (child) => printed.push(this.#walk(child, scope, stdin)));
        const isBranch = node.type === 'If' || node.type === 'Case';
        if (isBranch || node.type === 'AndOr') scope.adopt(scope, variables);
        if (isBranch && isTemporary(scope.cwd) && !isTemporary(cwd)) scope.cwd = cwd;
        return printed.includes(undefined) ? undefined : printed.join('\n');
      }
    }
  }

  #expandPart(part: Bash.WordPart, scope: Scope): string {
    if (part.type === 'DoubleQuoted' || part.type === 'LocaleString') return this.#expandParts(part.parts, scope);
    if (part.type === 'ParameterExpansion' && part.operation?.type === 'Default' && this.followVariables) {
      const fallback = this.#expand(part.operation.operand, scope);
      if (part.operation.operator.endsWith('+')) return scope.get(part.parameter) ? fallback : UNKNOWN;
      return scope.get(part.parameter) ?? (/[-=]/.test(part.operation.operator) ? fallback : UNKNOWN);
    }
    const printed = this.#walk(part, scope);
    if ('value' in part) return part.value;
    if (part.type === 'CommandExpansion') return printed?.replace(/\n{1,64}$/, '') ?? UNKNOWN;
    if (!this.followVariables) return UNKNOWN;
    if (part.type === 'ProcessSubstitution') {
      this.#files.set(SUBSTITUTION_FILE, printed);
      return SUBSTITUTION_FILE;
    }
    if (part.type === 'BraceExpansion' || part.type === 'ExtendedGlob') return part.text;
    const unknown = /[@*]\]?\}?$/.test(part.text) ? LIST : UNKNOWN;
    return scope.get(/^\$\{?(\w+|[@*])\}?$/.exec(part.text)?.[1] ?? '') ?? unknown;
  }

  #expandParts(parts: readonly Bash.WordPart[], scope: Scope): string {
    const values = parts.map((part) => {
      const value = this.#expandPart(part, scope);
      this.#spend(value.length, scope);
      return value;
    });
    return values.join('');
  }

  #expand(word: Bash.Word | Bash.Assignment, scope: Scope): string {
    if (word.type === 'Word') {
      const value = word.parts ? this.#expandParts(word.parts, scope) : word.value;
      return withHome(word, value);
    }
    let value = UNKNOWN;
    if (word.value.type === 'Word') value = this.#expand(word.value, scope);
    else this.#walk(word.value, scope);
    scope.set(word.name, word.append ? UNKNOWN : value);
    return `${word.name}=${value}`;
  }

  /** Expands a word into arguments. An unquoted expansion is split at white space. */
  #fields(word: Bash.Word | Bash.Assignment, scope: Scope): string[] {
    if (this.followVariables && scope.args && /^"\$(@|\{@\})"$/.test(word.text)) {
      this.#spend(scope.args.length * NODE_COST, scope);
      return scope.args;
    }
    const value = this.#expand(word, scope);
    const isUnquoted = /^(\$(?!['"])|`)/.test(word.text) || (word.text.includes('$') && !/['"\\]/.test(word.text));
    const isList = value === UNKNOWN && /^(\$\(|`)/.test(word.text);
    const fields = word.type === 'Word' && isUnquoted ? (isList ? LIST : value).split(/\s+/).filter(Boolean) : [value];
    this.#spend(fields.length * NODE_COST, scope);
    return fields;
  }

  #redirects(all: readonly Bash.Redirection[], scope: Scope, stdin: Stdin): Pick<ShellCommand, 'redirects' | 'input'> {
    const redirects: ShellCommand['redirects'] = [];
    let input = stdin.text;
    for (const one of all) {
      if (one.type === 'HereDoc') {
        const { parts, text } = one.body;
        input = parts && !one.delimiter?.quoted ? this.#expandParts(parts, scope) : text;
        if (one.operator === '<<-') input = input.replace(/^\t+/gm, '');
        continue;
      }
      const path = one.target ? this.#expand(one.target, scope) : '';
      if (one.type === 'HereString') input = path;
      else if (one.operator === '<') input = this.#files.get(locate(scope.cwd, path));
      else if (one.operator !== '<&' && !(one.operator === '>&' && /^(\d+-?|-|\uE000)$/.test(path)))
        redirects.push({ path, appends: one.operator.endsWith('>>') });
    }
    return { redirects, input };
  }

  #command(node: Bash.Command, scope: Scope, stdin: Stdin): string | undefined {
    const { pipelineStart = this.commands.length } = stdin;
    const written = node.name ? [node.name, ...node.args] : [];
    const words = written.flatMap((word) => this.#fields(word, scope));
    // Assignments before a command hold for that command alone.
    const own = node.name && node.prefix.length > 0 ? scope.fork() : scope;
    for (const item of node.prefix) if (item.type === 'Assignment') this.#expand(item, own);
    const { redirects, input } = this.#redirects(node.redirects, scope, stdin);
    if (words.length === 0 && redirects.length === 0) return '';
    const given = { redirects, literal: written.every(isLiteral), variables: own.variables };
    const printed = this.#run(words, scope, { text: input, pipelineStart }, given);
    for (const { path } of redirects) this.#files.set(locate(scope.cwd, path), printed);
    return printed;
  }

  /** Records one command, and then the commands that it runs as a function or a wrapper. Returns what it prints. */
  #run(words: string[], scope: Scope, stdin: Stdin, given: Given = {}): string | undefined {
    const [name = '', ...args] = words;
    const program = programOf(name);
    const { cwd, via, remote, wrapper } = scope;
    const { redirects = [], variables = scope.variables } = given;
    const input = stdin.text;
    this.#spend(words.reduce((sum, word) => sum + word.length + 8, NODE_COST) + (input?.length ?? 0), scope);
    const command: ShellCommand = {
      program,
      args,
      ownArgs: args,
      literal: scope.literal && given.literal !== false,
      wrapper,
      cwd,
      via,
      remote,
      variables,
      links: this.#links,
      redirects,
      input,
      writtenFiles: this.#contentsOf(args, scope),
      wraps: false,
      scriptFrom: [],
    };
    const allWrapped = this.#wrappedBy(name, command);
    const at = this.commands.push(command) - 1;
    scope.follow(program, args);
    if (program === 'ln') this.#links = [...this.#links, ...linksMadeBy(program, args, cwd)].slice(-MAX_LINKS);
    for (const path of downloadsOf(program, args)) this.#files.set(locate(cwd, path), undefined);

    const defined = this.#functions.get(name);
    if (defined && !via.includes(`${name}()`)) {
      defined.called = true;
      const body = Object.assign(scope.fork(`${name}()`), { args });
      this.#walk(defined.body, body, stdin);
      scope.adopt(body, scope.variables);
      if (!isTemporary(body.cwd)) scope.cwd = body.cwd;
    }
    let printed = outputOf(program, args, cwd, input);
    for (const wrapped of allWrapped) {
      const enter = (): Scope => {
        const inner = scope.fork(program);
        if (wrapped.chdir) inner.cwd = locate(cwd, wrapped.chdir);
        inner.remote ||= wrapped.remote === true;
        inner.literal = command.literal;
        return inner;
      };
      if ('words' in wrapped) {
        command.wraps = true;
        command.ownArgs = command.ownArgs.slice(0, Math.max(args.length - wrapped.words.length, 0));
        const output = this.#run(wrapped.words, Object.assign(enter(), { wrapper: command }), stdin, { variables });
        if (!wrapped.guessed) printed = output ?? printed;
        continue;
      }
      const script = this.#scriptOf(wrapped, cwd, input);
      if (script === undefined || script.startsWith(UNKNOWN)) {
        const first = 'file' in wrapped && wrapped.file !== STDIN ? 0 : (stdin.pipelineStart ?? at);
        command.scriptFrom = this.commands.slice(Math.max(first, at - 8), at).map((source) => source.program);
      }
      if (script === undefined || wrapped.notShell) continue;
      const parsed = parse(script);
      if (wrapped.guessed && parsed.errors?.[0]) continue;
      command.wraps = true;
      if ('script' in wrapped && !wrapped.guessed) command.ownArgs = [];
      const readScript = (): void => {
        const inner = enter();
        inner.args = wrapped.args ?? inner.args;
        if ('script' in wrapped && soleCommandOf(parsed)) inner.wrapper = command;
        this.#walk(parsed, inner, 'script' in wrapped ? { text: input } : {});
      };
      if (program === 'trap') this.#traps.push(readScript);
      else readScript();
    }
    return printed;
  }

  #contentsOf(args: string[], scope: Scope): string[] {
    const paths = this.#files.size > 0 ? args.map((arg) => locate(scope.cwd, arg.replace(/^--\w+=/, ''))) : [];
    const contents = paths.flatMap((path) => this.#files.get(path) ?? []);
    for (const content of contents) this.#spend(content.length, scope);
    return contents;
  }

  /** What a command runs: as a listed wrapper, as a file that the script wrote, or else by a guess. */
  #wrappedBy(name: string, { program, args, cwd, input }: ShellCommand): Wrapped[] {
    const all = [...unwrap(program, args, input), ...(this.followVariables ? unwrapUnknown(program, args) : [])];
    if (name.includes('/') && this.#files.get(locate(cwd, name))?.match(SHELL_SCRIPT)) all.push({ file: name, args });
    const isRead = this.#functions.has(name) || all.some((wrapped) => !('file' in wrapped));
    return isRead || !this.isListed ? all : [...all, ...guessWrapped(program, args, this.isListed)];
  }

  /** A file that the script did not write is not read, and is taken to be empty. */
  #scriptOf(wrapped: Exclude<Wrapped, { words: string[] }>, cwd: string, input?: string): string | undefined {
    if ('script' in wrapped) return wrapped.script;
    if (wrapped.file === STDIN) return input;
    const path = locate(cwd, wrapped.file);
    return isKnown(path) && this.#files.has(path) ? this.#files.get(path) : '';
  }
}

/** Lists every program that a script would run: in lists, pipes, loops, functions and substitutions, and behind wrappers. */
export function readShell(source: string, options: ReadOptions = {}): ShellScript {
  const { cwd = WORKSPACE, followVariables = true, isListed } = options;
  const reader = new Reader(followVariables, isListed);
  try {
    withDeadline(DEADLINE_MS, () => reader.read(source, new Scope(locate(WORKSPACE, cwd))));
  } catch (error) {
    // A RangeError comes from the limits above, or from V8's limits on the stack and on strings.
    const timedOut = (error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    if (!timedOut && !(error instanceof RangeError)) throw error;
    reader.unreadable = 'it is too long or too deeply nested';
  }
  return { commands: reader.commands, unreadable: reader.unreadable };
}
