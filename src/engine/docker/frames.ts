const HEADER = 8;
export const STDOUT = 1;
export const STDERR = 2;

/** Cuts Docker's multiplexed stream into frames, wherever the network cut it. */
export class Frames {
  #rest: Buffer = Buffer.alloc(0);

  /** Calls back with each whole frame's place in a buffer, so that nothing is allocated for it. */
  push(chunk: Buffer, frame: (stream: number, buffer: Buffer, start: number, end: number) => void): void {
    const buffer = this.#rest.length > 0 ? Buffer.concat([this.#rest, chunk]) : chunk;
    let at = 0;
    while (at + HEADER <= buffer.length) {
      const stream = buffer[at] ?? 0;
      const end = at + HEADER + buffer.readUInt32BE(at + 4);
      if (stream > 3) throw new Error('the stream is not in frames');
      if (end > buffer.length) break;
      if (stream === 3) throw new Error(buffer.toString('utf8', at + HEADER, end).trim());
      frame(stream, buffer, at + HEADER, end);
      at = end;
    }
    this.#rest = Buffer.from(buffer.subarray(at));
  }

  /** The bytes of a frame that is not whole yet. */
  get pending(): number {
    return this.#rest.length;
  }
}
