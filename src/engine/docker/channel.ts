import { type Duplex, Readable } from 'node:stream';
import type { Channel } from '../sandboxes.js';
import { Frames, STDOUT } from './frames.js';

/** Wraps a hijacked connection. Standard error is dropped. */
export function channelOver(socket: Duplex): Channel {
  const frames = new Frames();
  const output = new Readable({ read: () => socket.resume() });
  const close = (): void => void socket.destroy();
  socket.on('data', (chunk: Buffer) => {
    frames.push(chunk, (stream, buffer, start, end) => {
      if (stream === STDOUT && end > start && !output.push(buffer.subarray(start, end))) socket.pause();
    });
    if (frames.fault) close();
  });
  socket.on('end', close).on('close', () => output.push(null));
  return { input: socket, output, close };
}
