import type { PullProgress } from '../images.js';

export interface PullMessage {
  id?: string;
  status?: string;
  progressDetail?: { current?: number; total?: number };
  error?: string;
  errorDetail?: { message?: string };
}

const ARRIVED = /^(Download complete|Already exists|Extracting|Pull complete)/;

/** Adds up a pull's messages. `done` reaches `total` only when every layer that was announced has arrived. */
export class PullTally {
  readonly #layers = new Map<string, PullProgress>();
  readonly #last = new Map<string, string>();

  /** Returns undefined for a repeated message, which the containerd image store sends while a pull is stuck. */
  add({ id = '', status = '', progressDetail }: PullMessage): PullProgress | undefined {
    const { current = 0, total = 0 } = progressDetail ?? {};
    const news = `${status} ${current}`;
    if (this.#last.get(id) === news) return undefined;
    this.#last.set(id, news);

    const layer = this.#layers.get(id);
    if (status === 'Downloading') this.#layers.set(id, { done: current, total: total > 0 ? total : current + 1 });
    // Until its size is known, a layer counts as one byte.
    else if (!layer && status === 'Pulling fs layer') this.#layers.set(id, { done: 0, total: 1 });
    else if (layer && ARRIVED.test(status)) layer.done = layer.total;

    const sum = (part: keyof PullProgress): number =>
      [...this.#layers.values()].reduce((all, one) => all + one[part], 0);
    return { done: sum('done'), total: sum('total') };
  }
}
