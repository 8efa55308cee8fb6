import {
  type Assignment,
  type Command,
  forEachChild,
  parse,
  type Redirection,
  type SyntaxNode,
  type Word,
  type WordPart,
} from 'unbash';
import { withDeadline } from './deadline.js';
import { downloadsOf } from './downloads.js';
import { Scope } from './scope.js';
import { HOME, isKnown, locate, outputOf, programOf, UNKNOWN, WORKSPACE } from './values.js';
import { type Inner, STDIN, unwrap, unwrapUnknown } from './wrappers.js';

/** One program that a script would run, wherever it stands. Its words may hold UNKNOWN. */
export interface ShellCommand extends Pick<Scope, 'cwd' | 'via' | 'remote'> {
  /** Empty for a redirection that belongs to no one program. */
  program: string;
  args: string[];
  /** The files that the shell opens for it to write. */
  redirects: { path: string; appends: boolean }[];
  /** Its standard input, if the script spells that out. */
  input: string | undefined;
  /** What it runs in its turn follows it in the list. */
  wraps: boolean;
  /** If it runs a script that is only made at run time: the programs that make it. */
  scriptFrom: string[];
}

export interface ShellScript {
  commands: ShellCommand[];
  /** Why the list may lack some of what would run. */
  unreadable?: string;
}

const LONGEST = 2 ** 20;
/** Characters parsed or expanded, with each node and word counted as STEP of them. */
const BUDGET = 8 * LONGEST;
const STEP = 64;
const DEEPEST = 24;
/** The parser takes minutes over some malformed input, such as thousands of unclosed `$(`. */
const DEADLINE_MS = 1000;

/** What reaches a command's standard input, and where in the list its makers begin. */
interface Feed {
  text?: string;
  since?: number;
}

class Reader implements ShellScript {
  readonly commands: ShellCommand[] = [];
  unreadable?: string;
  readonly #functions = new Map<string, { body: SyntaxNode; scope: Scope; called: boolean }>();
  /** Files whose content the script itself writes. */
  readonly #files = new Map<string, string | undefined>();
  #left = BUDGET;

  constructor(private readonly guesses: boolean) {}

  read(source: string, scope: Scope): void {
    if (source.length > LONGEST) throw new RangeError('Too long.');
    this.#walk(parse(source), scope);
    // Another command may call a function that this one only defines.
    for (const { body, scope: where, called } of this.#functions.values()) if (!called) this.#walk(body, where.fork());
  }

  #spend(cost: number, { via }: Scope): void {
    if ((this.#left -= cost) < 0 || via.length > DEEPEST) throw new RangeError('Too intricate.');
  }

  /** Gives what the node prints, if that is known. */
  #walk(node: SyntaxNode, scope: Scope, feed: Feed = {}): string | undefined {
    this.#spend(node.type === 'Script' ? STEP + node.end - node.pos : STEP, scope);
    if (node.type === 'Script' && node.errors?.[0]) this.unreadable ??= 'it is not valid Bash';
    switch (node.type) {
      case 'Command':
        return this.#command(node, scope, feed);
      case 'CommandExpansion':
      case 'ProcessSubstitution':
        return node.script && this.#walk(node.script, scope.fork('$()'));
      case 'Subshell':
        return this.#walk(node.body, scope.fork(), feed);
      case 'Pipeline': {
        const { since = this.commands.length } = feed;
        const own = (): Scope => (node.commands.length > 1 ? scope.fork() : scope);
        return node.commands.reduce((text, command) => this.#walk(command, own(), { text, since }), feed.text);
      }
      case 'Redirected': {
        const { redirects, input } = this.#redirections(node.redirects, scope, feed);
        if (redirects.length > 0) this.#run([], scope, {}, redirects);
        return this.#walk(node.command, scope, { ...feed, text: input });
      }
      case 'Function':
        this.#functions.set(node.name.value, { body: node.body, scope, called: false });
        return undefined;
      case 'For': {
        const items = node.wordlist?.flatMap((word) => this.#fields(word, scope)) ?? [];
        const folder = /^\/[^/]+\//.exec(items[0] ?? '')?.[0] ?? '';
        scope.set(node.name.value, (items.every((item) => item.startsWith(folder)) ? folder : '') + UNKNOWN);
        return void this.#walk(node.body, scope, feed);
      }
      default: {
        const printed: (string | undefined)[] = [];
        forEachChild(node, (child) => printed.push(this.#walk(child, scope, feed)));
        return printed.includes(undefined) ? undefined : printed.join('\n');
      }
    }
  }

  #part(part: WordPart, scope: Scope): string {
    if (part.type === 'DoubleQuoted' || part.type === 'LocaleString') return this.#joined(part.parts, scope);
    if (part.type === 'ParameterExpansion' && part.operation?.type === 'Default' && this.guesses) {
      const fallback = this.#value(part.operation.operand, scope);
      return scope.get(part.parameter) ?? (/[-=]/.test(part.operation.operator) ? fallback : UNKNOWN);
    }
    const printed = this.#walk(part, scope);
    if ('value' in part) return part.value;
    if (part.type === 'CommandExpansion') return printed?.replace(/\n{1,64}$/, '') ?? UNKNOWN;
    if (!this.guesses) return UNKNOWN;
    if (part.type === 'ProcessSubstitution') return (this.#files.set('/dev/fd/63', printed), '/dev/fd/63');
    if (part.type === 'BraceExpansion' || part.type === 'ExtendedGlob') return part.text;
    return scope.get(/^\$\{?(\w+|[@*])\}?$/.exec(part.text)?.[1] ?? '') ?? UNKNOWN;
  }

  #joined(parts: readonly WordPart[], scope: Scope): string {
    const values = parts.map((part) => {
      const value = this.#part(part, scope);
      this.#spend(value.length, scope);
      return value;
    });
    return values.join('');
  }

  #value(word: Word | Assignment, scope: Scope): string {
    if (word.type === 'Word') {
      const value = word.parts ? this.#joined(word.parts, scope) : word.value;
      return word.text.startsWith('~') ? value.replace(/^~[^/]*/, HOME) : value;
    }
    const value = word.value.type === 'Word' ? this.#value(word.value, scope) : void this.#walk(word.value, scope);
    scope.set(word.name, word.append || value === undefined ? UNKNOWN : value);
    return `${word.name}=${value ?? UNKNOWN}`;
  }

  /** The arguments that a word becomes. */
  #fields(word: Word | Assignment, scope: Scope): string[] {
    if (this.guesses && scope.args && /^"\$(@|\{@\})"$/.test(word.text)) {
      this.#spend(scope.args.length * STEP, scope);
      return scope.args;
    }
    const value = this.#value(word, scope);
    const fields = /^(\$(?!['"])|`)/.test(word.text) ? value.split(/\s+/).filter(Boolean) : [value];
    this.#spend(fields.length * STEP, scope);
    return fields;
  }

  #redirections(all: readonly Redirection[], scope: Scope, feed: Feed): Pick<ShellCommand, 'redirects' | 'input'> {
    const redirects: ShellCommand['redirects'] = [];
    let input = feed.text;
    for (const one of all) {
      if (one.type === 'HereDoc') {
        const { parts, text } = one.body;
        input = parts && !one.delimiter?.quoted ? this.#joined(parts, scope) : text;
        if (one.operator === '<<-') input = input.replace(/^\t+/gm, '');
        continue;
      }
      const path = one.target ? this.#value(one.target, scope) : '';
      if (one.type === 'HereString') input = path;
      else if (one.operator === '<') input = this.#files.get(locate(scope.cwd, path));
      else if (one.operator !== '<&' && !(one.operator === '>&' && /^(\d+-?|-|\uE000)$/.test(path)))
        redirects.push({ path, appends: one.operator.endsWith('>>') });
    }
    return { redirects, input };
  }

  #command(node: Command, scope: Scope, feed: Feed): string | undefined {
    const { since = this.commands.length } = feed;
    const words = (node.name ? [node.name, ...node.args] : []).flatMap((word) => this.#fields(word, scope));
    for (const item of node.prefix) if (item.type === 'Assignment') this.#value(item, node.name ? scope.fork() : scope);
    const { redirects, input } = this.#redirections(node.redirects, scope, feed);
    if (words.length === 0 && redirects.length === 0) return '';
    const printed = this.#run(words, scope, { text: input, since }, redirects);
    for (const { path } of redirects) this.#files.set(locate(scope.cwd, path), printed);
    return printed;
  }

  #run(words: string[], scope: Scope, feed: Feed, redirects: ShellCommand['redirects'] = []): string | undefined {
    const [name = '', ...args] = words;
    const [program, { cwd, via, remote }, input] = [programOf(name), scope, feed.text];
    this.#spend(words.reduce((sum, word) => sum + word.length + 8, STEP) + (input?.length ?? 0), scope);
    const inners = [...unwrap(program, args, input), ...(this.guesses ? unwrapUnknown(program, args) : [])];
    if (name.includes('/') && this.#files.get(locate(cwd, name))?.match(/^(?!#!)|^#!.{0,64}\b(ba|da|z)?sh\b/))
      inners.push({ file: name, args });
    const command: ShellCommand = { program, args, cwd, via, remote, redirects, input, wraps: false, scriptFrom: [] };
    const at = this.commands.push(command) - 1;
    scope.follow(program, args);
    for (const path of downloadsOf(program, args)) this.#files.set(locate(cwd, path), undefined);

    const defined = this.#functions.get(name);
    if (defined && !via.includes(`${name}()`)) {
      defined.called = true;
      this.#walk(defined.body, Object.assign(scope.fork(`${name}()`), { args }), feed);
    }
    let printed = outputOf(program, args, cwd, input);
    for (const inner of inners) {
      const within = scope.fork(program);
      if (inner.chdir) within.cwd = locate(cwd, inner.chdir);
      within.remote ||= inner.remote === true;
      if ('words' in inner) {
        command.wraps = true;
        printed = this.#run(inner.words, within, feed) ?? printed;
        continue;
      }
      const script = this.#scriptOf(inner, cwd, input);
      if (script === undefined || script.startsWith(UNKNOWN)) {
        const since = 'file' in inner && inner.file !== STDIN ? 0 : (feed.since ?? at);
        command.scriptFrom = this.commands.slice(Math.max(since, at - 8), at).map((maker) => maker.program);
      }
      if (script === undefined || inner.foreign) continue;
      command.wraps = true;
      within.args = inner.args ?? within.args;
      this.#walk(parse(script), within);
    }
    return printed;
  }

  /** A file that the script did not write is not read, and is taken to be empty. */
  #scriptOf(inner: Exclude<Inner, { words: string[] }>, cwd: string, input: string | undefined): string | undefined {
    if ('script' in inner) return inner.script;
    if (inner.file === STDIN) return input;
    const path = locate(cwd, inner.file);
    return isKnown(path) && this.#files.has(path) ? this.#files.get(path) : '';
  }
}

/**
 * Every program that a script would run: in lists, pipes, loops, functions and substitutions, and behind wrappers.
 * With `guesses`, variables take the values that the script gives them; without, they are all UNKNOWN.
 */
export function readShell(source: string, { cwd = WORKSPACE, guesses = true } = {}): ShellScript {
  const reader = new Reader(guesses);
  try {
    withDeadline(DEADLINE_MS, () => reader.read(source, new Scope(locate(WORKSPACE, cwd))));
  } catch (error) {
    // Our own limits, and the engine's on the stack and on strings.
    if (!(error instanceof RangeError)) throw error;
    reader.unreadable = 'it is too long or too deeply nested';
  }
  return { commands: reader.commands, unreadable: reader.unreadable };
}
