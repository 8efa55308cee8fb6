import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  constants,
  existsSync,
  type FSWatcher,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  symlinkSync,
  watch,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { steadyNow } from '../../async/timers.js';
import { Notifier } from '../../async/notifier.js';
import type { LogBatch, LogOptions, SandboxStatus, Shape } from '../sandboxes.js';
import { removeFolder, unlessMissing } from './files.js';
import { killProcessesWith } from './leftovers.js';
import { OutputReader } from './output.js';

const KEEPER = fileURLToPath(new URL('../../../docker/host-keeper.sh', import.meta.url));
/** A log reader also polls, since no event says that a keeper died, and macOS sends none for an open file. */
const POLL_MS = 100;
/** How long a keeper gets to act on a signal or a removal. */
const KEEPER_MS = 5000;

/**
 * A sandbox's folder, and its keeper: the script docker/host-keeper.sh, which supervises the command. The keeper is
 * reached through FIFOs, which have no reader once it is dead. A pid is not used, since another process could get it.
 */
export class Sandbox {
  readonly workspace: string;
  /** Every process of the sandbox inherits this, which is how those that left its session are found. */
  readonly variables: { __oz_tmp: string };

  constructor(readonly folder: string) {
    this.workspace = join(folder, 'workspace');
    this.variables = { __oz_tmp: join(folder, 'tmp') };
  }

  /** Undefined if there is no such sandbox, or only the remains of one. */
  get role(): Shape['role'] | undefined {
    const role = this.#read('role');
    return role === 'agent' || role === 'reporter' ? role : undefined;
  }

  get running(): boolean {
    return this.#write('alive', '');
  }

  /** Resolves to the keeper, whose standard input is the command's. That input ends if this process does. */
  async start(
    role: Shape['role'],
    command: string[],
    env: NodeJS.ProcessEnv,
    keptWorkspace?: string,
  ): Promise<ChildProcessWithoutNullStreams> {
    for (const folder of [this.folder, this.variables.__oz_tmp]) mkdirSync(folder, { mode: 0o700 });
    mkdirSync(keptWorkspace ?? this.workspace, { mode: 0o700, recursive: true });
    if (keptWorkspace) symlinkSync(keptWorkspace, this.workspace);
    writeFileSync(join(this.folder, 'role'), role);
    const options = { cwd: this.folder, env: { ...env, ...this.variables }, detached: true };
    const keeper = spawn('/bin/sh', [KEEPER, ...command], options);
    await once(keeper, 'spawn');
    keeper.stdin.on('error', () => undefined);
    const stderr = text(keeper.stderr);
    const ready = await new Promise((resolve) => keeper.stdout.once('data', resolve).once('end', resolve));
    if (!ready) throw new Error((await stderr).trim() || 'It stopped at once.');
    keeper.stdout.destroy();
    keeper.unref();
    if (keeper.stdin instanceof Socket) keeper.stdin.unref();
    return keeper;
  }

  status(): SandboxStatus {
    // `running` is read first, since a keeper writes its files before it ends.
    const { running } = this;
    const signalled = this.#signalled;
    if (running) return { state: 'running', signalled };
    const exit = this.#read('exit-code');
    const stoppedAt = unlessMissing(() => statSync(join(this.folder, 'exit-code')).mtimeMs);
    // With no exit on record, the machine went down or the keeper was killed.
    if (!exit?.endsWith('\n') || !stoppedAt) return { state: 'gone' };
    return { state: 'stopped', signalled, exitCode: Number(exit), oomKilled: false, stoppedAt: Math.ceil(stoppedAt) };
  }

  async signal(signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    if (this.#write('orders', `${signal.slice(3)}\n`)) await this.#whileRunning(() => !this.#signalled);
  }

  async *logs({ cursor, follow, signal }: LogOptions): AsyncIterable<LogBatch> {
    const reader = new OutputReader(this.folder, cursor);
    const changed = new Notifier();
    const watcher = follow ? this.#watch(changed.notify) : undefined;
    try {
      while (!signal?.aborted) {
        const last = !follow || !this.running;
        const batch = reader.next();
        if (batch) {
          yield batch;
          await setImmediate();
        } else if (last) return;
        else await changed.wait(POLL_MS);
      }
    } finally {
      watcher?.close();
    }
  }

  async remove(): Promise<void> {
    if (!existsSync(this.folder)) return;
    if (this.#write('orders', 'END\n')) await this.#whileRunning(() => true);
    await killProcessesWith(`__oz_tmp=${this.variables.__oz_tmp}`);
    await removeFolder(this.folder);
  }

  get #signalled(): boolean {
    return existsSync(join(this.folder, 'signalled'));
  }

  #read(file: string): string | undefined {
    return unlessMissing(() => readFileSync(join(this.folder, file), 'utf8'));
  }

  /** Returns false if no process has the FIFO open. */
  #write(fifo: 'alive' | 'orders', line: string): boolean {
    const file = unlessMissing(() => openSync(join(this.folder, fifo), constants.O_WRONLY | constants.O_NONBLOCK));
    if (file === undefined) return false;
    try {
      return !line || unlessMissing(() => writeSync(file, line)) !== undefined;
    } finally {
      closeSync(file);
    }
  }

  async #whileRunning(waiting: () => boolean): Promise<void> {
    const giveUpAt = steadyNow() + KEEPER_MS;
    while (waiting() && this.running && steadyNow() < giveUpAt) await sleep(2);
  }

  #watch(changed: () => void): FSWatcher | undefined {
    try {
      return watch(this.folder, { persistent: false }, changed).on('error', changed);
    } catch {
      // The folder is gone, or the user is out of watches.
      return undefined;
    }
  }
}
