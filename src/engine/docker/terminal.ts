import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Terminal } from '../sandboxes.js';
import type { DockerClient } from './client.js';
import { Frames, STDERR } from './frames.js';

/** Runs an interactive command in a container, and resolves to its exit status. */
export async function runInTerminal(
  client: DockerClient,
  name: string,
  command: string[],
  { stdin, stdout, stderr, tty }: Terminal,
): Promise<number> {
  const body = { Cmd: command, AttachStdin: true, AttachStdout: true, AttachStderr: true, Tty: tty !== undefined };
  const { Id } = await client.json<{ Id: string }>('POST', `/containers/${name}/exec`, { body });
  const socket = await client.hijack(`/exec/${Id}/start`, { body: { Detach: false, Tty: body.Tty } });
  const resize = (): void => {
    // A resize fails only once the command has exited.
    client
      .call('POST', `/exec/${Id}/resize`, { query: { h: tty?.rows ?? 0, w: tty?.columns ?? 0 } })
      .catch(() => undefined);
  };
  if (tty) resize();
  tty?.on('resize', resize);

  const frames = new Frames();
  const show = async (): Promise<void> => {
    for await (const chunk of socket as AsyncIterable<Buffer>) {
      if (tty) stdout.write(chunk);
      else
        frames.push(chunk, (stream, buffer, start, end) =>
          (stream === STDERR ? stderr : stdout).write(buffer.subarray(start, end)),
        );
      if (frames.fault) throw frames.fault;
      for (const sink of [stdout, stderr]) if (sink.writableNeedDrain) await once(sink, 'drain');
    }
  };
  stdin.pipe(socket);
  await show().finally(() => {
    tty?.off('resize', resize);
    stdin.unpipe(socket);
    socket.destroy();
  });
  // The output can end a moment before the engine has the status, or because a proxy cut it.
  for (let attempt = 0; attempt < 20; attempt++) {
    const exec = await client.json<{ Running: boolean; ExitCode: number | null }>('GET', `/exec/${Id}/json`);
    if (!exec.Running) return exec.ExitCode ?? 1;
    await sleep(100);
  }
  throw client.lost(new Error('the connection ended before the command did'));
}
