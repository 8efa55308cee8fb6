import split from 'split2';
import { within } from '../../async/timers.js';
import type { Engine } from '../../engine/engine.js';
import type { Channel } from '../../engine/sandboxes.js';
import { reportScript, shellCommand } from './script.js';

const REPORT_LOOP = shellCommand('report-loop.sh');
const OPEN_MS = 30_000;

export interface Command {
  env: [string, string][];
  args: string[];
  /** The CLI's path, where it is not the image's own. */
  cli?: string;
}

/** An idle sandbox with one long-lived exec that reads one report from each line. An exec per report is far slower. */
export class Reporter {
  readonly #answers = new Map<string, (status: number | undefined) => void>();
  #channel: Promise<Channel> | undefined;
  #nextId = 1;

  constructor(
    private readonly engine: Engine,
    readonly name: string,
  ) {}

  /** Starts the exec, unless it is already there. */
  async open(): Promise<Channel> {
    try {
      this.#channel ??= this.#exec();
      return await this.#channel;
    } catch (error) {
      this.#channel = undefined;
      throw error;
    }
  }

  /** Resolves to the CLI's exit status, or to undefined if the connection was lost while it may still be running. */
  async run({ env, args, cli }: Command): Promise<number | undefined> {
    const channel = await this.open();
    if (channel.output.readableEnded) return undefined;
    const id = this.#nextId++;
    channel.input.write(reportScript(id, env, args, cli));
    return this.#answer(String(id));
  }

  close(): void {
    this.#channel?.then(
      (channel) => channel.close(),
      () => undefined,
    );
  }

  #answer(id: string): Promise<number | undefined> {
    return new Promise<number | undefined>((resolve) => this.#answers.set(id, resolve)).finally(() =>
      this.#answers.delete(id),
    );
  }

  async #exec(): Promise<Channel> {
    const channel = await this.engine.sandboxes.exec(this.name, REPORT_LOOP);
    const ready = this.#answer('ready');
    channel.output
      .pipe(split())
      .on('data', (line: string) => {
        const [id = '', status = '0'] = line.split(' ');
        this.#answers.get(id)?.(Number(status));
      })
      .on('end', () => {
        this.#channel = undefined;
        for (const answer of this.#answers.values()) answer(undefined);
      });
    if ((await within(OPEN_MS, ready)) === 0) return channel;
    channel.close();
    throw new Error('Its image has no working /bin/sh.');
  }
}
