import { randomBytes } from 'node:crypto';
import { steadyNow, within } from '../async/timers.js';
import type { Channel, EngineSandboxes } from '../engine/sandboxes.js';
import { SandboxInterrupted } from '../runs/sandboxes/command.js';
import { quote } from '../runs/sandboxes/script.js';

/** A script that answers requests, and how its failures are told. */
export interface ShellProgram {
  command: string[];
  Failure: new (message: string) => Error;
  tooSlow: string;
}

/** Formats a call to a function of the script. The words are bytes, held as Latin-1 text. */
export function call(name: string, ...words: string[]): string {
  return `${[name, ...words.map(quote)].join(' ')};`;
}

/** One shell in a sandbox, which answers one request at a time. */
export class ShellSession {
  readonly #output: AsyncIterator<Buffer, undefined>;

  private constructor(
    private readonly channel: Channel,
    private readonly program: ShellProgram,
    private readonly mark: string,
    private readonly deadline: number,
  ) {
    this.#output = (channel.output as AsyncIterable<Buffer, undefined>)[Symbol.asyncIterator]();
  }

  static async during<T>(
    engine: { sandboxes: Pick<EngineSandboxes, 'exec'> },
    sandbox: string,
    program: ShellProgram,
    deadline: number,
    work: (session: ShellSession) => Promise<T>,
  ): Promise<T> {
    const mark = randomBytes(16).toString('hex');
    const channel = await engine.sandboxes.exec(sandbox, [...program.command, 'sh', mark]).catch((error: unknown) => {
      throw new SandboxInterrupted((error as Error).message);
    });
    channel.input.on('error', () => undefined);
    try {
      return await work(new ShellSession(channel, program, mark, deadline));
    } finally {
      channel.output.destroy();
      channel.close();
    }
  }

  /**
   * Sends a request and yields its answer in pieces, all of which must be read before the next request. The shell ends
   * each part of an answer with `MARK+`, and the whole answer with `MARK. STATUS`.
   */
  async *ask(request: string, deadline = this.deadline): AsyncGenerator<{ bytes: Buffer; endsPart: boolean }> {
    const { mark } = this;
    this.channel.input.write(Buffer.from(`${request}\n`, 'latin1'));
    let held = await this.#read(deadline);
    for (;;) {
      const at = held.indexOf(mark);
      const afterMark = at < 0 ? '' : held.toString('latin1', at + mark.length, at + 2 * mark.length + 1);
      if (afterMark.startsWith('+')) {
        yield { bytes: held.subarray(0, at), endsPart: true };
        held = held.subarray(at + mark.length + 1);
        continue;
      }
      // The last bytes are held back, since they may be the start of a mark.
      const end = at >= 0 ? at : Math.max(held.length - mark.length, 0);
      if (end > 0) yield { bytes: held.subarray(0, end), endsPart: false };
      const status = /^\. (\d+)\n/.exec(afterMark)?.[1];
      if (status === '0') return;
      if (status || afterMark.length > mark.length)
        throw new this.program.Failure(`A command failed in the sandbox, with status ${status ?? 'unknown'}.`);
      held = Buffer.concat([held.subarray(end), await this.#read(deadline)]);
    }
  }

  /** Sends a request whose answer is a list of paths. */
  async parts(request: string, deadline = this.deadline): Promise<string[]> {
    const parts: string[] = [];
    let part = '';
    for await (const { bytes, endsPart } of this.ask(request, deadline)) {
      part += bytes.toString('latin1');
      if (part.length > 2 ** 16 || parts.length > request.length)
        throw new this.program.Failure('The sandbox answered with more than it was asked for.');
      if (!endsPart) continue;
      parts.push(part);
      part = '';
    }
    return parts;
  }

  async #read(deadline: number): Promise<Buffer> {
    const left = deadline - steadyNow();
    const next = left > 0 ? await within(left, this.#output.next()) : undefined;
    if (!next) throw new this.program.Failure(this.program.tooSlow);
    if (next.done) throw new SandboxInterrupted('The sandbox stopped, or its shell could not go on.');
    return next.value;
  }
}
