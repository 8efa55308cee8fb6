const HEADER = 8;
export const STDOUT = 1;
export const STDERR = 2;
const ENGINE_ERROR = 3;

/** Splits Docker's multiplexed stream into frames, which may span chunks. */
export class Frames {
  /** Why the stream cannot be read any further. The frames before the fault have been delivered. */
  fault: Error | undefined;
  /** The pieces of an incomplete frame. They are joined only once `#pending` has reached `#needed` bytes. */
  #pieces: Buffer[] = [];
  #pending = 0;
  #needed = 0;

  /** Calls back with each whole frame's place in a buffer, so that nothing is allocated for it. */
  push(chunk: Buffer, frame: (stream: number, buffer: Buffer, start: number, end: number) => void): void {
    if (this.fault) return;
    this.#pieces.push(chunk);
    this.#pending += chunk.length;
    if (this.#pending < this.#needed) return;
    const buffer = this.#pieces.length > 1 ? Buffer.concat(this.#pieces) : chunk;
    let at = 0;
    while (at + HEADER <= buffer.length) {
      const stream = buffer[at] ?? 0;
      const end = at + HEADER + buffer.readUInt32BE(at + 4);
      if (stream > ENGINE_ERROR) this.fault = new Error('The stream is not in frames.');
      else if (end > buffer.length) break;
      else if (stream === ENGINE_ERROR) this.fault = new Error(buffer.toString('utf8', at + HEADER, end).trim());
      if (this.fault) return;
      frame(stream, buffer, at + HEADER, end);
      at = end;
    }
    this.#pending = buffer.length - at;
    this.#pieces = this.#pending > 0 ? [Buffer.from(buffer.subarray(at))] : [];
    this.#needed = this.#pending >= HEADER ? HEADER + buffer.readUInt32BE(at + 4) : HEADER;
  }
}
