import { finished } from 'node:stream/promises';
import type { Terminal } from '../engine.js';
import type { DockerClient } from './client.js';
import { Frames, STDERR } from './frames.js';

/** Runs a command in a container for a person, and gives its exit status. */
export async function runInTerminal(
  client: DockerClient,
  name: string,
  command: string[],
  terminal: Terminal,
): Promise<number> {
  const { stdin, stdout, stderr, tty } = terminal;
  const body = { Cmd: command, AttachStdin: true, AttachStdout: true, AttachStderr: true, Tty: tty !== undefined };
  const { Id } = await client.json<{ Id: string }>('POST', `/containers/${name}/exec`, { body });
  const socket = await client.hijack(`/exec/${Id}/start`, { body: { Detach: false, Tty: body.Tty } });
  const resize = (): void => {
    // It fails only once the command has exited.
    client
      .call('POST', `/exec/${Id}/resize`, { query: { h: tty?.rows ?? 0, w: tty?.columns ?? 0 } })
      .catch(() => undefined);
  };
  if (tty) resize();
  tty?.on('resize', resize);

  const frames = new Frames();
  stdin.pipe(socket);
  socket.on('data', (chunk: Buffer) => {
    if (tty) stdout.write(chunk);
    else
      frames.push(chunk, (stream, buffer, start, end) =>
        (stream === STDERR ? stderr : stdout).write(buffer.subarray(start, end)),
      );
  });
  await finished(socket, { writable: false }).finally(() => {
    tty?.off('resize', resize);
    stdin.unpipe(socket);
    socket.destroy();
  });
  return (await client.json<{ ExitCode: number | null }>('GET', `/exec/${Id}/json`)).ExitCode ?? 1;
}
