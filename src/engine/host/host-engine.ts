import type { ChildProcess, ChildProcessWithoutNullStreams } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { lstatSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { tmpdir, totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { EngineUnavailable, LaunchError } from '../engine.js';
import type { Channel, Engine, EngineFacts, Image, Ledger, Listed, LogBatch } from '../engine.js';
import type { Notes, SandboxStatus, Shape, Terminal } from '../engine.js';
import { runInTerminal, runWithChannel } from './commands.js';
import type { Place } from './commands.js';
import { findCli, inheritedFrom } from './environment.js';
import { kill } from './leftovers.js';
import { unlessMissing } from './missing.js';
import { removeFolder, Sandbox } from './sandbox.js';

const FOLDER_NOTE = 'host_folder';
const WATCH_MS = 500;
const KEPT = 'workspaces';
const IMAGE_ID = 'host:';
const WARNINGS = [
  "The host engine isolates nothing: an agent can read and change all that this user can, including other runs and the runtime's data. Use the docker engine for work that you do not trust.",
  'The host engine enforces no memory, CPU, process, disk or network limits, and cannot tell an OOM kill. Use the docker engine for those.',
  'The host engine ignores images, sidecars and volumes. Install what agents need on this machine.',
];

export interface HostEngineOptions {
  instance: string;
  /** Keeps the folder's path, so that a start with another TMPDIR still finds its agents. */
  notes?: Notes;
  env: NodeJS.ProcessEnv;
}

/** Runs each sandbox as a detached process on this machine, with a folder of its own. */
export class HostEngine implements Engine {
  /** Outside the data folder, because it holds agents' output before it is masked. */
  readonly #folder: string;
  readonly #keepers = new Map<string, ChildProcessWithoutNullStreams>();
  readonly #execs = new Map<ChildProcess, string>();
  readonly #events = new EventEmitter<{ stopped: [name: string] }>();

  constructor(private readonly options: HostEngineOptions) {
    const { instance, notes, env } = options;
    this.#folder = notes?.get(FOLDER_NOTE) ?? resolve(env.TMPDIR || tmpdir(), `oz-runtime-${instance}`);
  }

  connect(): Promise<EngineFacts> {
    return promised(() => {
      const { env, notes } = this.options;
      const cli = findCli(env);
      this.#claimFolder();
      if (notes?.get(FOLDER_NOTE) === undefined) notes?.set(FOLDER_NOTE, this.#folder);
      return {
        description: `This machine, with no containers, running ${cli}`,
        platform: `${process.platform}/${process.arch === 'x64' ? 'amd64' : process.arch}`,
        memory: totalmem(),
        storagePath: this.#folder,
        cli,
        warnings: WARNINGS,
        liveRestore: true,
      };
    });
  }

  /** A keeper that an earlier process started is no child of this one, so those are polled. */
  async watch(prompt: (name: string) => void, signal: AbortSignal): Promise<void> {
    this.#events.on('stopped', prompt);
    try {
      const adopted = new Set(this.#names().filter((name) => !this.#keepers.has(name)));
      while (!signal.aborted) {
        for (const name of adopted) if (!this.#sandbox(name).running && adopted.delete(name)) this.#stopped(name);
        await sleep(WATCH_MS, undefined, { signal }).catch(() => undefined);
      }
    } finally {
      this.#events.off('stopped', prompt);
    }
  }

  /** Every image is the machine itself. Ids differ by name all the same, so that a reporter that serves once is not shared. */
  findImage(image: string): Promise<Image> {
    const id = image.startsWith(IMAGE_ID) ? image : IMAGE_ID + image;
    return Promise.resolve({ id, entrypoint: [], env: [], user: '' });
  }

  pullImage(): Promise<void> {
    return Promise.resolve();
  }

  prepareSidecar(): Promise<void> {
    return Promise.resolve();
  }

  forgetImage(): Promise<boolean> {
    return Promise.resolve(true);
  }

  async create(name: string, { role, keepsWorkspace, workspaceOf }: Shape, command: string[]): Promise<void> {
    this.#claimFolder();
    try {
      const kept = keepsWorkspace || workspaceOf ? this.#kept(workspaceOf ?? name) : undefined;
      const keeper = await this.#sandbox(name).start(role, command, inheritedFrom(this.options.env), kept);
      if (keeper.signalCode) return this.#stopped(name);
      this.#keepers.set(name, keeper);
      keeper.once('exit', () => this.#stopped(name));
    } catch (error) {
      const hint = `Check that ${this.#folder} has room, and that the server's PATH has the standard tools.`;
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
    const output = Readable.from(stdoutOf(this.logs(name, { follow: true, signal: abort.signal })), {
      objectMode: false,
    });
    const close = (): void => {
      input.end();
      abort.abort();
    };
    return Promise.resolve({ input, output, close });
  }

  async exec(name: string, command: string[]): Promise<Channel> {
    const { child, ...channel } = await runWithChannel(command, this.#placeIn(name));
    this.#execs.set(child, name);
    child.once('exit', () => this.#execs.delete(child));
    return channel;
  }

  async terminal(name: string, command: string[], terminal: Terminal): Promise<number> {
    const { cwd, env } = this.#placeIn(name);
    return runInTerminal(command, { cwd, env: { ...env, TERM: this.options.env.TERM } }, terminal);
  }

  status(name: string): Promise<SandboxStatus> {
    return promised(() => this.#sandbox(name).status());
  }

  list(): Promise<Listed[]> {
    return promised(() =>
      this.#names().flatMap((name) => {
        const { role, running } = this.#sandbox(name);
        return role ? [{ name, role, running }] : [];
      }),
    );
  }

  logs(name: string, options: { cursor?: string; follow: boolean; signal?: AbortSignal }): AsyncIterable<LogBatch> {
    return this.#sandbox(name).logs(options);
  }

  signal(name: string, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    return this.#sandbox(name).signal(signal);
  }

  remove(name: string): Promise<void> {
    this.#endExecs(name);
    return this.#sandbox(name).remove();
  }

  workspaces(): Promise<string[]> {
    return promised(() => unlessMissing(() => readdirSync(join(this.#folder, KEPT))) ?? []);
  }

  removeWorkspace(name: string): Promise<void> {
    return removeFolder(this.#kept(name));
  }

  readLedger(): Promise<Ledger | undefined> {
    return promised(() => {
      const text = unlessMissing(() => readFileSync(join(this.#folder, 'ledger.json'), 'utf8'));
      return text ? (JSON.parse(text) as Ledger) : undefined;
    });
  }

  async writeLedger(ledger: Ledger): Promise<void> {
    this.#claimFolder();
    const path = join(this.#folder, 'ledger.json');
    await writeFile(`${path}.new`, JSON.stringify(ledger), { flush: true });
    await rename(`${path}.new`, path);
  }

  async sweep(): Promise<void> {
    for (const name of this.#names()) if (!this.#sandbox(name).role) await this.remove(name);
  }

  async purge(): Promise<void> {
    await Promise.all(this.#names().map((name) => this.remove(name)));
    await removeFolder(this.#folder);
  }

  /** A temporary folder is shared with other users, and may have been emptied since the last call. */
  #claimFolder(): void {
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    } catch (error) {
      throw new EngineUnavailable(`The host engine cannot make its folder: ${(error as Error).message}`);
    }
    const found = lstatSync(this.#folder);
    if (found.isDirectory() && found.uid === process.getuid?.() && (found.mode & 0o077) === 0) return;
    throw new EngineUnavailable(`${this.#folder} must be a folder of this user's with mode 0700. Fix or remove it.`);
  }

  #names(): string[] {
    const entries = unlessMissing(() => readdirSync(this.#folder, { withFileTypes: true })) ?? [];
    return entries.filter((entry) => entry.isDirectory() && entry.name !== KEPT).map(({ name }) => name);
  }

  #kept(name: string): string {
    return join(this.#folder, KEPT, name);
  }

  #sandbox(name: string): Sandbox {
    return new Sandbox(join(this.#folder, name));
  }

  #placeIn(name: string): Place {
    const { running, workspace, variables } = this.#sandbox(name);
    if (!running) throw new Error(`The sandbox ${name} is not running.`);
    return { cwd: workspace, env: { ...inheritedFrom(this.options.env), ...variables } };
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

/** Turns what `work` throws into a rejection. */
function promised<T>(work: () => T): Promise<T> {
  return new Promise((resolve) => resolve(work()));
}

async function* stdoutOf(batches: AsyncIterable<LogBatch>): AsyncIterable<Buffer> {
  try {
    for await (const { parts } of batches) for (const { stream, bytes } of parts) if (stream === 'stdout') yield bytes;
  } catch {
    // A channel ends without an error.
  }
}
