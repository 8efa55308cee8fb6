import type { LogBatch } from '../sandboxes.js';

/** Such as `2027-01-02T08:25:59.123456789Z `, or with an offset in place of the Z. */
const STAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.(\d{9})(?:Z|[+-]\d\d:\d\d) /;
const LONGEST_STAMP = 36;
const NEWLINE = 10;
/** The start of a line is held back until it is this long, so that a short line always comes whole. */
const HELD_BYTES = 4096;

/** A place in a log: so many bytes into the lines that have one stamp. The stamp is 19 digits of nanoseconds. */
interface Place {
  stamp: string;
  bytes: number;
}

/** The kubelet reports a log that it cannot read in the body of an answer that says 200. */
export class UnreadableLog extends Error {}

/** Turns a pod's log, with a stamp before each line, into batches. The API can only resume at a whole second. */
export class LogDecoder {
  readonly sinceTime: string | undefined;
  #resumeAt: Place | undefined;
  #place: Place = { stamp: '', bytes: 0 };
  #held: Buffer = Buffer.alloc(0);
  #inLine = false;
  #gap = false;
  /** A first line with no stamp: the end of one that began before `sinceTime`, or else the kubelet's own words. */
  #stray: string | undefined;

  constructor(cursor: string | undefined) {
    const [stamp, bytes] = cursor?.split('+') ?? [];
    if (!stamp) return;
    this.#resumeAt = { stamp, bytes: Number(bytes) };
    this.sinceTime = new Date(Number(stamp.slice(0, -9)) * 1000).toISOString();
  }

  /** Call it with no chunk once the stream has ended, until it returns undefined. */
  push(chunk?: Buffer): LogBatch | undefined {
    const buffer = chunk && this.#held.length === 0 ? chunk : Buffer.concat([this.#held, ...(chunk ? [chunk] : [])]);
    const pieces: Buffer[] = [];
    let at = 0;
    while (at < buffer.length) {
      const newline = buffer.indexOf(NEWLINE, at);
      if (newline < 0 && chunk && buffer.length - at < HELD_BYTES) break;
      const end = newline < 0 ? buffer.length : newline + 1;
      if (!this.#inLine) {
        const length = this.#readStamp(buffer.toString('latin1', at, Math.min(at + LONGEST_STAMP, end)));
        // The output before a line with no stamp is returned first.
        if (!length && pieces.length > 0) break;
        if (!length) this.#unstamped(buffer.toString('utf8', at, Math.min(at + 500, end)).trim());
        at += length;
      }
      const fresh = this.#unseen(buffer.subarray(at, end));
      if (fresh.length > 0) pieces.push(fresh);
      this.#inLine = newline < 0;
      at = end;
    }
    this.#held = buffer.subarray(at);
    if (!chunk && this.#stray !== undefined && !this.#place.stamp) throw new UnreadableLog(this.#stray);
    if (pieces.length === 0) return undefined;
    const gap = this.#gap;
    this.#gap = false;
    return {
      parts: [{ stream: 'stdout', bytes: Buffer.concat(pieces) }],
      cursor: `${this.#place.stamp}+${this.#place.bytes}`,
      gap,
    };
  }

  #unstamped(line: string): void {
    if (!this.#resumeAt || this.#place.stamp || this.#stray !== undefined) throw new UnreadableLog(line);
    this.#stray = line;
  }

  /** Returns the length of the stamp at the start of `text`, which is 0 if it has none. */
  #readStamp(text: string): number {
    const [whole, nanoseconds] = STAMP.exec(text) ?? [];
    if (!whole) return 0;
    const stamp = `${Math.floor(Date.parse(whole.trimEnd()) / 1000)}${nanoseconds}`;
    if (stamp === this.#place.stamp) return whole.length;
    if (this.#resumeAt && stamp > this.#resumeAt.stamp) {
      // The cursor's own line never came, so its file has been rotated away.
      this.#gap = this.#place.stamp !== this.#resumeAt.stamp;
      this.#resumeAt = undefined;
    }
    this.#place = { stamp, bytes: 0 };
    return whole.length;
  }

  /** Drops the bytes that the cursor has covered. */
  #unseen(bytes: Buffer): Buffer {
    const before = this.#place.bytes;
    this.#place.bytes += bytes.length;
    if (!this.#resumeAt) return bytes;
    const seen = this.#place.stamp === this.#resumeAt.stamp ? this.#resumeAt.bytes - before : bytes.length;
    if (seen < bytes.length) this.#resumeAt = undefined;
    return bytes.subarray(Math.max(seen, 0));
  }
}
