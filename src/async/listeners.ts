export type Listener<Value> = (value: Value) => unknown;

/** A set of listeners that are isolated from each other: one that throws or rejects affects nothing else. */
export class Listeners<Value> {
  readonly #listeners = new Set<Listener<Value>>();

  constructor(private readonly onError: (error: unknown) => void) {}

  /** Returns a function that removes the listener. */
  add(listener: Listener<Value>): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  notify(value: Value): void {
    for (const listener of [...this.#listeners]) {
      try {
        const result = listener(value);
        if (result instanceof Promise) result.catch(this.onError);
      } catch (error) {
        this.onError(error);
      }
    }
  }
}
