import type * as Bash from 'unbash';
import { forEachChild, parse } from 'unbash';
import { withDeadline } from './deadline.js';
import { downloadsOf } from './downloads.js';
import { Scope } from './scope.js';
import { HOME, isKnown, locate, outputOf, programOf, UNKNOWN, WORKSPACE } from './values.js';
import { STDIN, unwrap, unwrapUnknown, type Wrapped } from './wrappers.js';

/** One program that a script would run, wherever it stands. Its words may hold UNKNOWN. */
export interface ShellCommand extends Pick<Scope, 'cwd' | 'via' | 'remote'> {
  /** This is empty for a redirection that belongs to no single program. */
  program: string;
  args: string[];
  /** The files that the shell opens for it to write. */
  redirects: { path: string; appends: boolean }[];
  /** Its standard input, if the script spells that out. */
  input: string | undefined;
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
/** The parser takes minutes over some malformed input, such as thousands of unclosed `$(`. */
const DEADLINE_MS = 1000;
/** The path that bash gives to `<(…)`. */
const SUBSTITUTION_FILE = '/dev/fd/63';
/** A file is run by a shell if it has no `#!` line, or one that names a shell. */
const SHELL_SCRIPT = /^(?!#!)|^#!.{0,64}\b(ba|da|z)?sh\b/;

/** A command's standard input. */
interface Stdin {
  text?: string;
  /** The index in `commands` at which the pipeline that produces the text begins. */
  pipelineStart?: number;
}

class Reader implements ShellScript {
  readonly commands: ShellCommand[] = [];
  unreadable?: string;
  readonly #functions = new Map<string, { body: Bash.SyntaxNode; scope: Scope; called: boolean }>();
  /** The files that the script itself writes, with their content if it is known. */
  readonly #files = new Map<string, string | undefined>();
  #budget = BUDGET;

  constructor(private readonly followVariables: boolean) {}

  read(source: string, scope: Scope): void {
    if (source.length > MAX_LENGTH) throw new RangeError('Too long.');
    this.#walk(parse(source), scope);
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
        if (redirects.length > 0) this.#run([], scope, {}, redirects);
        return this.#walk(node.command, scope, { ...stdin, text: input });
      }
      case 'Function':
        this.#functions.set(node.name.value, { body: node.body, scope, called: false });
        return undefined;
      case 'For': {
        const items = node.wordlist?.flatMap((word) => this.#fields(word, scope)) ?? [];
        // The body is read once. Of the loop's variable, only a top folder that all its values share is known.
        const folder = /^\/[^/]+\//.exec(items[0] ?? '')?.[0] ?? '';
        scope.set(node.name.value, (items.every((item) => item.startsWith(folder)) ? folder : '') + UNKNOWN);
        this.#walk(node.body, scope, stdin);
        return undefined;
      }
      default: {
        const printed: (string | undefined)[] = [];
        forEachChild(node, (child) => printed.push(this.#walk(child, scope, stdin)));
        return printed.includes(undefined) ? undefined : printed.join('\n');
      }
    }
  }

  #expandPart(part: Bash.WordPart, scope: Scope): string {
    if (part.type === 'DoubleQuoted' || part.type === 'LocaleString') return this.#expandParts(part.parts, scope);
    if (part.type === 'ParameterExpansion' && part.operation?.type === 'Default' && this.followVariables) {
      const fallback = this.#expand(part.operation.operand, scope);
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
    return scope.get(/^\$\{?(\w+|[@*])\}?$/.exec(part.text)?.[1] ?? '') ?? UNKNOWN;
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
      return word.text.startsWith('~') ? value.replace(/^~[^/]*/, HOME) : value;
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
    const fields = /^(\$(?!['"])|`)/.test(word.text) ? value.split(/\s+/).filter(Boolean) : [value];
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
    const words = (node.name ? [node.name, ...node.args] : []).flatMap((word) => this.#fields(word, scope));
    for (const item of node.prefix)
      if (item.type === 'Assignment') this.#expand(item, node.name ? scope.fork() : scope);
    const { redirects, input } = this.#redirects(node.redirects, scope, stdin);
    if (words.length === 0 && redirects.length === 0) return '';
    const printed = this.#run(words, scope, { text: input, pipelineStart }, redirects);
    for (const { path } of redirects) this.#files.set(locate(scope.cwd, path), printed);
    return printed;
  }

  /** Records one command, and then the commands that it runs as a function or a wrapper. Returns what it prints. */
  #run(words: string[], scope: Scope, stdin: Stdin, redirects: ShellCommand['redirects'] = []): string | undefined {
    const [name = '', ...args] = words;
    const program = programOf(name);
    const { cwd, via, remote } = scope;
    const input = stdin.text;
    this.#spend(words.reduce((sum, word) => sum + word.length + 8, NODE_COST) + (input?.length ?? 0), scope);
    const allWrapped = [...unwrap(program, args, input), ...(this.followVariables ? unwrapUnknown(program, args) : [])];
    if (name.includes('/') && this.#files.get(locate(cwd, name))?.match(SHELL_SCRIPT))
      allWrapped.push({ file: name, args });
    const command: ShellCommand = { program, args, cwd, via, remote, redirects, input, wraps: false, scriptFrom: [] };
    const at = this.commands.push(command) - 1;
    scope.followCd(program, args);
    for (const path of downloadsOf(program, args)) this.#files.set(locate(cwd, path), undefined);

    const defined = this.#functions.get(name);
    if (defined && !via.includes(`${name}()`)) {
      defined.called = true;
      this.#walk(defined.body, Object.assign(scope.fork(`${name}()`), { args }), stdin);
    }
    let printed = outputOf(program, args, cwd, input);
    for (const wrapped of allWrapped) {
      const inner = scope.fork(program);
      if (wrapped.chdir) inner.cwd = locate(cwd, wrapped.chdir);
      inner.remote ||= wrapped.remote === true;
      if ('words' in wrapped) {
        command.wraps = true;
        printed = this.#run(wrapped.words, inner, stdin) ?? printed;
        continue;
      }
      const script = this.#scriptOf(wrapped, cwd, input);
      if (script === undefined || script.startsWith(UNKNOWN)) {
        const first = 'file' in wrapped && wrapped.file !== STDIN ? 0 : (stdin.pipelineStart ?? at);
        command.scriptFrom = this.commands.slice(Math.max(first, at - 8), at).map((source) => source.program);
      }
      if (script === undefined || wrapped.notShell) continue;
      command.wraps = true;
      inner.args = wrapped.args ?? inner.args;
      this.#walk(parse(script), inner);
    }
    return printed;
  }

  /** A file that the script did not write is not read, and is taken to be empty. */
  #scriptOf(wrapped: Exclude<Wrapped, { words: string[] }>, cwd: string, input?: string): string | undefined {
    if ('script' in wrapped) return wrapped.script;
    if (wrapped.file === STDIN) return input;
    const path = locate(cwd, wrapped.file);
    return isKnown(path) && this.#files.has(path) ? this.#files.get(path) : '';
  }
}

/**
 * Lists every program that a script would run: in lists, pipes, loops, functions and substitutions, and behind
 * wrappers. With `followVariables`, variables take the values that the script gives them. Otherwise they are UNKNOWN.
 */
export function readShell(source: string, { cwd = WORKSPACE, followVariables = true } = {}): ShellScript {
  const reader = new Reader(followVariables);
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
