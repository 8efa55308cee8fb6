import type { Lines } from './lines.js';

/** Finds the lines that contain some text, ignoring case. A line's position includes the lines that were dropped. */
export class Search {
  readonly pattern: RegExp | undefined;
  #positions: number[] = [];
  #searched = 0;

  constructor(
    private readonly lines: Lines,
    text: string,
  ) {
    this.pattern = text ? new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi') : undefined;
  }

  /** Looks only at lines that are new since the last call, and at the last line again, since it may have grown. */
  positions(): number[] {
    const { all, dropped } = this.lines;
    if (!this.pattern) return this.#positions;
    if (this.#positions.at(-1) === this.#searched) this.#positions.pop();
    if ((this.#positions[0] ?? dropped) < dropped)
      this.#positions = this.#positions.filter((position) => position >= dropped);
    for (let index = Math.max(this.#searched - dropped, 0); index < all.length; index++)
      if (all[index]?.text.search(this.pattern) !== -1) this.#positions.push(index + dropped);
    this.#searched = Math.max(dropped + all.length - 1, 0);
    return this.#positions;
  }
}
