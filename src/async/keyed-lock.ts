/** Runs one task at a time for each key, in the order of the calls. */
export class KeyedLock<Key> {
  readonly #lastTasks = new Map<Key, Promise<unknown>>();

  /** True while a task for the key is running or waiting. */
  isHeld(key: Key): boolean {
    return this.#lastTasks.has(key);
  }

  async run<T>(key: Key, task: () => Promise<T>): Promise<T> {
    const result = (this.#lastTasks.get(key) ?? Promise.resolve()).then(task);
    const settled = result.catch(() => undefined);
    this.#lastTasks.set(key, settled);
    try {
      return await result;
    } finally {
      if (this.#lastTasks.get(key) === settled) this.#lastTasks.delete(key);
    }
  }
}
