import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { constants } from 'node:os';
import { PassThrough } from 'node:stream';

const exitCodeOf = (status, signal) => status ?? 128 + constants.signals[signal];

function killGroup(child) {
  try {
    process.kill(-child.pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

/** A channel that, like a socket, gives nothing more once it is closed. */
function channelOf(child) {
  const output = new PassThrough();
  const forward = (bytes) => output.write(bytes);
  const endOutput = () => {
    child.stdout.off('data', forward);
    output.end();
  };
  child.stdout.on('data', forward);
  child.once('close', endOutput);
  const close = () => {
    child.stdin.end();
    endOutput();
  };
  return { input: child.stdin, output, close };
}

/** A sandbox of the memory engine: children of this process, and a record of their output and exit. */
export class MemorySandbox extends EventEmitter {
  status = { state: 'running', signalled: false };
  /** Every `{ stream, bytes }` that the command has printed. */
  #log = [];
  #children = new Set();
  #oomKilled = false;
  #command;

  /** `workspace` and `tmp` are folders that stand for /workspace and /dev/shm. */
  constructor({ name, shape, command, workspace, tmp }) {
    super();
    Object.assign(this, { name, shape, workspace, tmp });
    this.#command = this.#spawn(command);
    for (const stream of ['stdout', 'stderr']) {
      this.#command[stream].on('data', (bytes) => {
        this.#log.push({ stream, bytes });
        this.emit('change');
      });
    }
    this.#command.once('exit', () => this.killAll());
    /** Resolves once the command has exited and all of its output is in the log. */
    this.stopped = once(this.#command, 'close').then(([status, signal]) => {
      const exit = { exitCode: exitCodeOf(status, signal), oomKilled: this.#oomKilled, stoppedAt: Date.now() };
      this.status = { ...this.status, state: 'stopped', ...exit };
      this.emit('change');
    });
  }

  get running() {
    return this.status.state === 'running';
  }

  attach() {
    return channelOf(this.#command);
  }

  exec(command) {
    const child = this.#spawn(command);
    child.stderr.resume();
    return channelOf(child);
  }

  async terminal(command, { stdin, stdout, stderr }) {
    const child = this.#spawn(command);
    stdin.pipe(child.stdin);
    child.stdout.pipe(stdout, { end: false });
    child.stderr.pipe(stderr, { end: false });
    return exitCodeOf(...(await once(child, 'close')));
  }

  /** A cursor is the number of parts that have been read. */
  async *logs({ cursor, follow, signal }) {
    let read = Number(cursor ?? 0);
    for (;;) {
      signal?.throwIfAborted();
      const part = this.#log[read];
      if (part) {
        read += 1;
        yield { parts: [part], cursor: String(read), gap: false };
      } else if (follow && this.running) await once(this, 'change', { signal });
      else return;
    }
  }

  signal(signal) {
    if (this.signalUnseen(signal)) this.status = { ...this.status, signalled: true };
  }

  /** Signals the command without the engine's knowledge. Gives false if the command has already exited. */
  signalUnseen(signal) {
    return this.#command.kill(signal);
  }

  oomKill() {
    this.#oomKilled = this.signalUnseen('SIGKILL');
  }

  killAll() {
    for (const child of this.#children) killGroup(child);
  }

  /** Each command leads a process group, so that whatever it starts ends with it. */
  #spawn(command) {
    if (!this.running) throw new Error(`The sandbox ${this.name} is not running.`);
    const env = { PATH: process.env.PATH, HOME: this.tmp, __oz_tmp: this.tmp };
    // The shell turns a command that cannot be run into exit 126 or 127, as in a container.
    const child = spawn('/bin/sh', ['-c', 'exec "$@"', 'sh', ...command], { cwd: this.workspace, env, detached: true });
    child.stdin.on('error', () => undefined);
    this.#children.add(child);
    child.once('exit', () => {
      this.#children.delete(child);
      killGroup(child);
    });
    return child;
  }
}
