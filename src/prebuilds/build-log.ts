import type { Masker } from '../runs/secrets/masker.js';

const KEPT_BYTES = 256 * 1024;

/** The end of a build's output, masked as it arrives. */
export class BuildLog {
  #chunks: Buffer[] = [];
  #length = 0;
  #isCut = false;
  #held: Buffer = Buffer.alloc(0);

  constructor(private readonly masker: Masker) {}

  readonly write = (bytes: Buffer): void => {
    const { masked, held } = this.masker.split(Buffer.concat([this.#held, bytes]), false);
    this.#held = held;
    this.#keep(masked);
  };

  /** Releases a last line that has no line end. */
  flush(): void {
    if (this.#held.length > 0)
      this.#keep(Buffer.concat([this.masker.split(this.#held, true).masked, Buffer.from('\n')]));
    this.#held = Buffer.alloc(0);
  }

  /** Adds a line of the runtime's own. */
  say(line: string): void {
    this.flush();
    this.write(Buffer.from(`==> ${line}\n`));
  }

  /** Ends the log with an error, and returns its message, masked. */
  fail({ message }: Error): string {
    this.say(message);
    return this.masker.mask(message).slice(0, 2000);
  }

  text(): string {
    this.#trim();
    return (this.#isCut ? '[The start of the log is left out.]\n' : '') + Buffer.concat(this.#chunks).toString();
  }

  lastLine(): string {
    return this.text().trimEnd().split('\n').at(-1)?.slice(-300) ?? '';
  }

  #keep(bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.#chunks.push(bytes);
    this.#length += bytes.length;
    if (this.#length > 2 * KEPT_BYTES) this.#trim();
  }

  #trim(): void {
    if (this.#length <= KEPT_BYTES) return;
    this.#chunks = [Buffer.concat(this.#chunks).subarray(-KEPT_BYTES)];
    this.#length = KEPT_BYTES;
    this.#isCut = true;
  }
}
