import type { Lines } from './lines.js';

/** The lines that hold some text, in any letter case. A line's place counts from the log's start, dropped or not. */
export class Search {
  readonly pattern: RegExp | undefined;
  #places: number[] = [];
  #searched = 0;

  constructor(
    private readonly lines: Lines,
    text: string,
  ) {
    this.pattern = text ? new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi') : undefined;
  }

  /** Looks only at lines that are new since the last call, and at the last line again, since it may have grown. */
  places(): number[] {
    const { all, dropped } = this.lines;
    if (!this.pattern) return this.#places;
    if (this.#places.at(-1) === this.#searched) this.#places.pop();
    if ((this.#places[0] ?? dropped) < dropped) this.#places = this.#places.filter((place) => place >= dropped);
    for (let index = Math.max(this.#searched - dropped, 0); index < all.length; index++)
      if (all[index]?.text.search(this.pattern) !== -1) this.#places.push(index + dropped);
    this.#searched = Math.max(dropped + all.length - 1, 0);
    return this.#places;
  }
}
