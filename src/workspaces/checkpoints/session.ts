import { randomBytes } from 'node:crypto';
import { within } from '../../async/timers.js';
import type { Channel, EngineSandboxes } from '../../engine/sandboxes.js';
import { SandboxInterrupted } from '../../runs/sandboxes/command.js';
import { quote, shellCommand } from '../../runs/sandboxes/script.js';
import { CheckpointFailed } from './tree.js';

const SESSION = shellCommand('checkpoints/session.sh');

/** An answer is made of parts, and comes in pieces. */
export interface Piece {
  bytes: Buffer;
  endsPart: boolean;
}

/** A call to one of the functions of docker/checkpoints/session.sh. Its words are bytes, held as Latin-1 text. */
export function call(name: string, ...words: string[]): string {
  return `${[name, ...words.map(quote)].join(' ')};`;
}

/** One shell in a sandbox, which answers one request at a time. */
export class Session {
  readonly #output: AsyncIterator<Buffer, undefined>;

  private constructor(
    private readonly channel: Channel,
    private readonly mark: string,
    /** The time after which no answer is waited for. */
    public deadline: number,
  ) {
    this.#output = (channel.output as AsyncIterable<Buffer, undefined>)[Symbol.asyncIterator]();
  }

  static async during<T>(
    engine: { sandboxes: Pick<EngineSandboxes, 'exec'> },
    sandbox: string,
    deadline: number,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    const mark = randomBytes(16).toString('hex');
    const channel = await engine.sandboxes.exec(sandbox, [...SESSION, 'sh', mark]).catch((error: unknown) => {
      throw new SandboxInterrupted((error as Error).message);
    });
    channel.input.on('error', () => undefined);
    try {
      return await work(new Session(channel, mark, deadline));
    } finally {
      channel.output.destroy();
      channel.close();
    }
  }

  /** The answer must be read to its end. Nothing more is read from the sandbox while a piece is being dealt with. */
  async *ask(request: string): AsyncGenerator<Piece> {
    const { mark } = this;
    this.channel.input.write(Buffer.from(`${request}\n`, 'latin1'));
    for (let held = await this.#more(); ; held = Buffer.concat([held, await this.#more()])) {
      let at = held.indexOf(mark);
      for (; at >= 0 && held.toString('latin1', at + mark.length, at + mark.length + 1) === '+';) {
        yield { bytes: held.subarray(0, at), endsPart: true };
        held = held.subarray(at + mark.length + 1);
        at = held.indexOf(mark);
      }
      const end = at >= 0 ? at : Math.max(held.length - mark.length, 0);
      if (end > 0) yield { bytes: held.subarray(0, end), endsPart: false };
      held = held.subarray(end);
      if (at < 0) continue;
      const [, status] = /^\. (\d+)\n/.exec(held.toString('latin1', mark.length)) ?? [];
      if (status === '0') return;
      if (status || held.length > 2 * mark.length)
        throw new CheckpointFailed(`A command failed in the sandbox, with status ${status ?? 'unknown'}.`);
    }
  }

  /** For answers whose parts are paths. */
  async parts(request: string): Promise<string[]> {
    const parts: string[] = [];
    let part = '';
    for await (const { bytes, endsPart } of this.ask(request)) {
      part += bytes.toString('latin1');
      if (part.length > 2 ** 16 || parts.length > request.length)
        throw new CheckpointFailed('The sandbox answered with more than it was asked for.');
      if (!endsPart) continue;
      parts.push(part);
      part = '';
    }
    return parts;
  }

  async #more(): Promise<Buffer> {
    const left = this.deadline - Date.now();
    const next = left > 0 ? await within(left, this.#output.next()) : undefined;
    if (!next) throw new CheckpointFailed('It took longer than checkpoint_timeout.');
    if (next.done) throw new SandboxInterrupted('The sandbox stopped, or its shell could not go on.');
    return next.value;
  }
}
