import { PassThrough, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { V1Status } from '@kubernetes/client-node';
import type { Channel, Terminal } from '../sandboxes.js';
import type { KubernetesClient, Query, Socket } from './client.js';
import { CONTAINER } from './pod-state.js';

const [STDIN, STDOUT, STDERR, STATUS, RESIZE, CLOSE] = [0, 1, 2, 3, 4, 255];
/** Keeps load balancers from cutting an idle standby off, and detects a dead connection. */
const PING_MS = 30_000;

/** Keeps a copy of standard error open. containerd ends an exec's input once that closes, as at `exec 2>/dev/null`. */
export function holdingStderr(command: string[]): string[] {
  const [shell, flag, script] = command;
  return shell === '/bin/sh' && flag === '-c' ? command.with(2, `exec 9>&2; ${script}`) : command;
}

/** An attach to a pod's command, or an exec beside it. */
export class Session implements Channel {
  readonly output = new PassThrough();
  readonly errors = new PassThrough();
  readonly input = new Writable({
    write: (bytes: Buffer, _, done) => this.#send(STDIN, bytes, done),
    final: (done) => this.#send(CLOSE, Buffer.of(STDIN), done),
  });
  /** How the command ended, once `output` has, unless the connection was cut. */
  status: V1Status | undefined;
  #socket: Socket | undefined;
  #alive = true;

  /** With no `command` it is an attach. */
  static async open(client: KubernetesClient, pod: string, options: Query & { command?: string[] }): Promise<Session> {
    const session = new Session();
    const query = { container: CONTAINER, stdin: true, stdout: true, ...options };
    const path = `pods/${pod}/${options.command ? 'exec' : 'attach'}`;
    // The session has to exist first, because messages can arrive before `client.socket` resolves.
    const socket = await client.socket(path, query, (stream, bytes) => session.#receive(stream, bytes));
    session.#socket = socket;
    const pinging = setInterval(() => {
      if (!session.#alive && !session.#isBlocked()) return socket.terminate();
      session.#alive = false;
      socket.ping();
    }, PING_MS).unref();
    socket.on('pong', () => (session.#alive = true));
    socket.on('close', () => {
      clearInterval(pinging);
      session.#end();
    });
    for (const stream of [session.output, session.errors]) stream.on('drain', () => socket.resume());
    return session;
  }

  close(): void {
    this.#end();
    this.#socket?.resume();
    this.#socket?.close();
  }

  resize(columns: number, rows: number): void {
    this.#send(RESIZE, Buffer.from(JSON.stringify({ Width: columns, Height: rows })));
  }

  #isBlocked(): boolean {
    return this.output.writableNeedDrain || this.errors.writableNeedDrain;
  }

  #end(): void {
    this.output.end();
    this.errors.end();
  }

  /** A failed write is not an error. The caller sees `output` end instead. */
  #send(stream: number, bytes: Buffer, done?: () => void): void {
    this.#socket?.send(Buffer.concat([Buffer.of(stream), bytes]), () => done?.());
  }

  #receive(stream: number, bytes: Buffer): void {
    this.#alive = true;
    if (bytes.length === 0) return;
    if (stream === STATUS) this.status = JSON.parse(bytes.toString()) as V1Status;
    const sink = { [STDOUT]: this.output, [STDERR]: this.errors }[stream];
    if (sink?.writable && !sink.write(bytes)) this.#socket?.pause();
  }
}

/** Runs an interactive command in a pod, and resolves to its exit status. */
export async function runInTerminal(
  client: KubernetesClient,
  pod: string,
  command: string[],
  { stdin, stdout, stderr, tty }: Terminal,
): Promise<number> {
  const session = await Session.open(client, pod, { command, tty: !!tty, stderr: !tty });
  const resize = (): void => session.resize(tty?.columns ?? 0, tty?.rows ?? 0);
  if (tty) resize();
  tty?.on('resize', resize);
  stdin.pipe(session.input);
  session.output.pipe(stdout, { end: false });
  session.errors.pipe(stderr, { end: false });
  await Promise.all([finished(session.output), finished(session.errors)]);
  tty?.off('resize', resize);
  stdin.unpipe(session.input);

  const { status } = session;
  if (!status) throw client.lost(new Error('the connection ended before the command did'));
  if (status.status === 'Success') return 0;
  const code = status.details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
  if (!code) throw new Error(status.message);
  return Number(code);
}
