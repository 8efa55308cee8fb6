import { createInterface } from 'node:readline';
import { within } from '../../async/timers.js';
import type { Channel } from '../../engine/sandboxes.js';
import type { Order, Reply } from '../../proxy/protocol.js';

const REPLY_MS = 20_000;

/** A connection to one proxy's `control`. One order goes at a time. */
export class ProxyConnection {
  readonly #lines: AsyncIterator<string, undefined>;
  #answering = false;

  constructor(
    private readonly channel: Channel,
    /** Told when a proxy that had been answering goes. */
    onLoss: () => void,
  ) {
    const lines = createInterface(channel.output).on('close', () => this.#answering && onLoss());
    this.#lines = lines[Symbol.asyncIterator]();
  }

  /** Undefined if the proxy has gone or does not answer, after which the link is of no use. */
  async send(order: Order): Promise<Reply | undefined> {
    this.channel.input.write(`${JSON.stringify(order)}\n`);
    const line = (await within(REPLY_MS, this.#lines.next()))?.value;
    // An engine that cannot start an exec says so in words, on its output.
    this.#answering = line?.startsWith('{') ?? false;
    if (line && this.#answering) return JSON.parse(line) as Reply;
    this.close();
    return undefined;
  }

  close(): void {
    this.channel.close();
  }
}
