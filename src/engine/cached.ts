/** A value that is read from the engine when it is first needed, and again at each `refresh`. */
export class Cached<T> {
  #value: T | undefined;

  constructor(private readonly read: () => Promise<T>) {}

  async get(): Promise<T> {
    return this.#value ?? this.refresh();
  }

  async refresh(): Promise<T> {
    this.#value = await this.read();
    return this.#value;
  }
}
