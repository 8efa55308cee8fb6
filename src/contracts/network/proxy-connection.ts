import { createInterface } from 'node:readline';
import { within } from '../../async/timers.js';
import type { Channel } from '../../engine/sandboxes.js';
import type { ProxyConfig, Reply } from '../../proxy/protocol.js';

const REPLY_TIMEOUT_MS = 20_000;

/** A connection to a proxy's `control` command. The caller must await each reply before it sends again. */
export class ProxyConnection {
  readonly #lines: AsyncIterator<string, undefined>;
  #hasAnswered = false;

  constructor(
    private readonly channel: Channel,
    /** Called if the connection closes after the proxy has answered. */
    onLoss: () => void,
  ) {
    const lines = createInterface(channel.output).on('close', () => this.#hasAnswered && onLoss());
    this.#lines = lines[Symbol.asyncIterator]();
  }

  /** Returns undefined, and closes the connection, if the proxy has gone or does not answer. */
  async send(order: ProxyConfig): Promise<Reply | undefined> {
    this.channel.input.write(`${JSON.stringify(order)}\n`);
    const line = (await within(REPLY_TIMEOUT_MS, this.#lines.next()))?.value;
    // An engine that cannot start the exec prints its error in place of JSON.
    this.#hasAnswered = line?.startsWith('{') ?? false;
    if (line && this.#hasAnswered) return JSON.parse(line) as Reply;
    this.close();
    return undefined;
  }

  close(): void {
    this.channel.close();
  }
}
