import { steadyNow } from '../async/timers.js';
import type { EngineSandboxes } from '../engine/sandboxes.js';
import { shellCommand } from '../runs/sandboxes/script.js';
import { call, type ShellProgram, ShellSession } from './shell-session.js';

const MAX_ANSWER_BYTES = 256 * 2 ** 20;
const LONG_REQUEST = 2000;

/** The workspace could not be read. The message is a whole sentence. */
export class WorkspaceUnreadable extends Error {}

const INSPECT: ShellProgram = {
  command: shellCommand('workspace/inspect.sh'),
  Failure: WorkspaceUnreadable,
  tooSlow: 'Reading the workspace took too long.',
};

export interface ShellTarget {
  engine: { sandboxes: Pick<EngineSandboxes, 'exec'> };
  sandbox: string;
  timeout: number;
}

/**
 * Calls the functions of docker/workspace/inspect.sh, one at a time. Paths are relative to the workspace. They and all
 * output are bytes, held as Latin-1 text.
 */
export class WorkspaceShell {
  /** A call that comes before the next request. */
  #preamble = '';

  private constructor(private readonly session: ShellSession) {}

  static during<T>({ engine, sandbox, timeout }: ShellTarget, work: (shell: WorkspaceShell) => Promise<T>): Promise<T> {
    return ShellSession.during(engine, sandbox, INSPECT, steadyNow() + timeout, (session) =>
      work(new WorkspaceShell(session)),
    );
  }

  /** Adds the agent's PATH to the shell's own, in case git is only there. */
  alsoSearch(path: string | undefined): void {
    if (path) this.#preamble = call('also_search', Buffer.from(path).toString('latin1'));
  }

  /** Resolves to a command's output, whatever its exit status. */
  async output(...words: string[]): Promise<string> {
    return (await this.#attempt(words)).output;
  }

  /** Resolves to a command's output, or to undefined if it fails. */
  async run(...words: string[]): Promise<string | undefined> {
    const { output, succeeded } = await this.#attempt(words);
    return succeeded ? output : undefined;
  }

  runIn(repository: string, ...words: string[]): Promise<string | undefined> {
    return this.run('within', repository, ...words);
  }

  git(repository: string, ...args: string[]): Promise<string | undefined> {
    return this.runIn(repository, 'local_git', ...args);
  }

  /** The id of the tree with no files, which depends on the repository's hash function. */
  async emptyTree(repository: string): Promise<string> {
    return (await this.git(repository, 'hash-object', '-t', 'tree', '/dev/null'))?.trim() ?? '';
  }

  /** A file's content or a link's target. */
  content(path: string): Promise<string | undefined> {
    return this.run('content', `./${path}`);
  }

  /** Gives the `diff_git` calls that follow an empty index. */
  async beginDiff(): Promise<void> {
    await this.#send(`${call('begin_diff')} true`);
  }

  async #attempt(words: string[]): Promise<{ output: string; succeeded: boolean }> {
    const [output = '', status] = await this.#send(this.#preamble + call('attempt', ...words));
    this.#preamble = '';
    return { output, succeeded: status === '0' };
  }

  async #send(request: string): Promise<string[]> {
    const parts: string[] = [];
    let part = '';
    for await (const { bytes, endsPart } of this.session.ask(
      request.length > LONG_REQUEST ? `long\n${request}` : request,
    )) {
      part += bytes.toString('latin1');
      if (part.length > MAX_ANSWER_BYTES) throw new WorkspaceUnreadable('The workspace is too large to list.');
      if (!endsPart) continue;
      parts.push(part);
      part = '';
    }
    return parts;
  }
}
