import type { ChildProcess, ChildProcessWithoutNullStreams } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';
import { sleepUnlessAborted } from '../../async/timers.js';
import { LaunchError } from '../errors.js';
import type {
  Channel,
  EngineSandboxes,
  LogBatch,
  LogOptions,
  SandboxStatus,
  SandboxSummary,
  Shape,
  Terminal,
} from '../sandboxes.js';
import { type ExecContext, runInTerminal, runWithChannel } from './commands.js';
import { inheritedFrom } from './environment.js';
import { asPromise } from './files.js';
import type { HostFolder } from './folder.js';
import { kill } from './leftovers.js';

const WATCH_MS = 500;

export class HostSandboxes implements EngineSandboxes {
  readonly #keepers = new Map<string, ChildProcessWithoutNullStreams>();
  readonly #execs = new Map<ChildProcess, string>();
  readonly #events = new EventEmitter<{ stopped: [name: string] }>();

  constructor(
    private readonly folder: HostFolder,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async create(name: string, { role, keepsWorkspace, workspaceOf }: Shape, command: string[]): Promise<void> {
    this.folder.ensure();
    try {
      const kept = keepsWorkspace || workspaceOf ? this.folder.workspace(workspaceOf ?? name) : undefined;
      const keeper = await this.folder.sandbox(name).start(role, command, inheritedFrom(this.env), kept);
      if (keeper.signalCode) return this.#stopped(name);
      this.#keepers.set(name, keeper);
      keeper.once('exit', () => this.#stopped(name));
    } catch (error) {
      const hint = `Check that ${this.folder.path} has room, and that the server's PATH has the standard tools.`;
      throw new LaunchError('container_create', `Cannot start a sandbox: ${(error as Error).message}`, hint);
    }
  }

  attach(name: string): Promise<Channel> {
    const input = this.#keepers.get(name)?.stdin;
    if (!input) {
      const hint = 'Check whether something on this machine kills processes.';
      return Promise.reject(new LaunchError('container_start', 'The sandbox is not waiting for a command.', hint));
    }
    const abort = new AbortController();
    const batches = this.logs(name, { follow: true, signal: abort.signal });
    const output = Readable.from(stdoutOf(batches), { objectMode: false });
    const close = (): void => {
      input.end();
      abort.abort();
    };
    return Promise.resolve({ input, output, close });
  }

  async exec(name: string, command: string[]): Promise<Channel> {
    const { child, ...channel } = await runWithChannel(command, this.#contextOf(name));
    this.#execs.set(child, name);
    child.once('exit', () => this.#execs.delete(child));
    return channel;
  }

  async terminal(name: string, command: string[], terminal: Terminal): Promise<number> {
    const { cwd, env } = this.#contextOf(name);
    return runInTerminal(command, { cwd, env: { ...env, TERM: this.env.TERM } }, terminal);
  }

  status(name: string): Promise<SandboxStatus> {
    return asPromise(() => this.folder.sandbox(name).status());
  }

  list(): Promise<SandboxSummary[]> {
    return asPromise(() =>
      this.folder.sandboxNames().flatMap((name) => {
        const { role, running } = this.folder.sandbox(name);
        return role ? [{ name, role, running }] : [];
      }),
    );
  }

  /** A keeper that an earlier process started is not a child of this one, so it is polled. */
  async watch(onChange: (name: string) => void, signal: AbortSignal): Promise<void> {
    this.#events.on('stopped', onChange);
    try {
      const adopted = new Set(this.folder.sandboxNames().filter((name) => !this.#keepers.has(name)));
      while (!signal.aborted) {
        for (const name of adopted) if (!this.folder.sandbox(name).running && adopted.delete(name)) this.#stopped(name);
        await sleepUnlessAborted(WATCH_MS, signal);
      }
    } finally {
      this.#events.off('stopped', onChange);
    }
  }

  logs(name: string, options: LogOptions): AsyncIterable<LogBatch> {
    return this.folder.sandbox(name).logs(options);
  }

  signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    return this.folder.sandbox(name).signal(signal);
  }

  remove(name: string): Promise<void> {
    this.#endExecs(name);
    return this.folder.sandbox(name).remove();
  }

  #contextOf(name: string): ExecContext {
    const { running, workspace, variables } = this.folder.sandbox(name);
    if (!running) throw new Error(`The sandbox ${name} is not running.`);
    return { cwd: workspace, env: { ...inheritedFrom(this.env), ...variables } };
  }

  #stopped(name: string): void {
    this.#keepers.delete(name);
    this.#endExecs(name);
    this.#events.emit('stopped', name);
  }

  /** The pid of a child that has not been reaped cannot have been given to another process. */
  #endExecs(name: string): void {
    for (const [{ pid }, owner] of this.#execs) if (owner === name && pid) kill(-pid);
  }
}

async function* stdoutOf(batches: AsyncIterable<LogBatch>): AsyncIterable<Buffer> {
  try {
    for await (const { parts } of batches) for (const { stream, bytes } of parts) if (stream === 'stdout') yield bytes;
  } catch {
    // A channel ends without an error.
  }
}
