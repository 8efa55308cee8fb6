import type { LogBatch } from '../sandboxes.js';
import { Frames, STDERR } from './frames.js';

const NEWLINE = 10;
const SPACE = 32;
/** Docker logs a longer line in pieces of this size. */
const PIECE = 16 * 1024;

/** How far a frame's timestamp can lag behind that of an earlier frame of the other stream. */
const RACE_NS = 60_000_000_000n;

/** A stream's last timestamp, how many frames in a row had it, and whether the last was a piece of a long line. */
type Position = [stamp: string, count: number, midLine: boolean];

function nanoseconds(stamp: string): bigint {
  const fraction = /\.(\d+)/.exec(stamp)?.[1] ?? '';
  return BigInt(Date.parse(stamp.replace(/\.\d+/, ''))) * 1_000_000n + BigInt(fraction.padEnd(9, '0'));
}

class Stream {
  stamp: Buffer;
  count: number;
  midLine: boolean;
  /** Frames of the cursor's timestamp that are still to be skipped; undefined once past the cursor. */
  #overlap: number | undefined;

  constructor([stamp, count, midLine]: Position = ['', 0, false]) {
    this.stamp = Buffer.from(stamp);
    this.count = count;
    this.midLine = midLine;
    this.#overlap = count > 0 ? count : undefined;
  }

  get at(): bigint {
    return this.count > 0 ? nanoseconds(this.stamp.toString()) : 0n;
  }

  get position(): Position {
    return [this.stamp.toString(), this.count, this.midLine];
  }

  /** Records a frame's timestamp, and returns true if the frame comes after the cursor. */
  admit(buffer: Buffer, start: number, end: number): boolean {
    const { stamp } = this;
    let same = stamp.length === end - start;
    for (let at = stamp.length - 1; same && at >= 0; at--) same = stamp[at] === buffer[start + at];

    if (this.#overlap !== undefined) {
      if (same) {
        // What follows the cursor's own frame is new, even if the engine's clock was set back.
        if (--this.#overlap === 0) this.#overlap = undefined;
        return false;
      }
      if (this.#isEarlier(buffer.toString('latin1', start, end))) return false;
      this.#overlap = undefined;
    }
    this.count = same ? this.count + 1 : 1;
    if (stamp.length !== end - start) this.stamp = Buffer.alloc(end - start);
    if (!same) for (let at = start; at < end; at++) this.stamp[at - start] = buffer[at] ?? 0;
    return true;
  }

  #isEarlier(stamp: string): boolean {
    const cursor = this.stamp.toString('latin1');
    const sortable = stamp.length === cursor.length && stamp.endsWith('Z') && cursor.endsWith('Z');
    return sortable ? stamp < cursor : nanoseconds(stamp) < nanoseconds(cursor);
  }
}

/**
 * Turns a timestamped log stream back into what was printed, skipping what a cursor has covered.
 * Timestamps only rise within a stream, so each of the two keeps its own position.
 * Every line of every log passes through here, so it works on offsets and allocates nothing for a frame.
 */
export class LogDecoder {
  readonly #frames = new Frames();
  readonly #stdout: Stream;
  readonly #stderr: Stream;
  /** Until a frame from before the cursor has been seen, the engine may have rotated away what followed it. */
  #mayHaveGap: boolean;

  constructor(cursor: string | undefined) {
    const [stdout, stderr] = cursor ? (JSON.parse(cursor) as Position[]) : [];
    this.#stdout = new Stream(stdout);
    this.#stderr = new Stream(stderr);
    this.#mayHaveGap = cursor !== undefined;
  }

  get fault(): Error | undefined {
    return this.#frames.fault;
  }

  /** The request's `since`. It is recent even if one stream has long been silent, to avoid reading the whole log. */
  get since(): string {
    const [stdout, stderr] = [this.#stdout, this.#stderr];
    const [earlier, later] = stdout.at < stderr.at ? [stdout, stderr] : [stderr, stdout];
    if (later.at === 0n) return '0';
    // The rest of a long line has the timestamp of its start. Any other unread frame is within RACE_NS of the newest.
    const earliest = earlier.midLine || earlier.at > later.at - RACE_NS ? earlier.at : later.at - RACE_NS;
    return `${earliest / 1_000_000_000n}.${String(earliest % 1_000_000_000n).padStart(9, '0')}`;
  }

  push(chunk: Buffer): LogBatch | undefined {
    let output: Buffer | undefined;
    const parts: LogBatch['parts'] = [];
    let partStart = 0;
    let length = 0;
    let gap = false;
    let current = this.#stdout;
    const endPart = (): void => {
      const stream = current === this.#stderr ? 'stderr' : 'stdout';
      if (output && length > partStart) parts.push({ stream, bytes: output.subarray(partStart, length) });
      partStart = length;
    };

    this.#frames.push(chunk, (type, buffer, start, end) => {
      const stream = type === STDERR ? this.#stderr : this.#stdout;
      let space = start;
      while (space < end && buffer[space] !== SPACE) space++;
      const isNew = stream.admit(buffer, start, space);
      gap ||= isNew && this.#mayHaveGap;
      this.#mayHaveGap = false;
      if (!isNew) return;

      if (stream !== current) endPart();
      current = stream;
      output ??= Buffer.allocUnsafe(buffer.length);
      const size = Math.max(end - space - 1, 0);
      length += buffer.copy(output, length, end - size, end);
      const open = size === 0 || buffer[end - 1] !== NEWLINE;
      // Docker 20.10's `local` driver loses the newline after the last piece of a long line.
      if (open && stream.midLine && size < PIECE) output[length++] = NEWLINE;
      stream.midLine = open && size >= PIECE;
    });

    endPart();
    if (parts.length === 0) return undefined;
    return { parts, gap, cursor: JSON.stringify([this.#stdout.position, this.#stderr.position]) };
  }
}
