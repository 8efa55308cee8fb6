import { LRUCache } from 'lru-cache';
import type { DockerClient } from './client.js';
import { readJsonLines } from './json-lines.js';
import type { Names } from './names.js';

interface DockerEvent {
  Action?: string;
  Actor?: { Attributes?: { name?: string; signal?: string } };
  time?: number;
}

/** One stream of events for all of a runtime's containers, and what it tells that an inspection does not. */
export class ContainerEvents {
  readonly #seen = new LRUCache<string, true>({ max: 10_000 });
  #since = 1;
  #caughtUpTo = 0;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
  ) {}

  saw(name: string, action: 'kill' | 'oom' | 'die'): boolean {
    return this.#seen.has(`${action} ${name}`);
  }

  note(name: string, action: 'kill' | 'oom' | 'die'): void {
    this.#seen.set(`${action} ${name}`, true);
  }

  /** Whether an exit at this time, on the engine's clock, should have been heard of and was not. */
  missedExit(name: string, stoppedAt: number): boolean {
    return stoppedAt < this.#caughtUpTo && !this.saw(name, 'die');
  }

  /** Reads what the engine remembers of the time when nobody was listening. `now` is on the engine's clock. */
  catchUp(now: string): Promise<void> {
    const until = (this.#caughtUpTo = Date.parse(now)) / 1000;
    // The engine refuses a range that ends before it starts, as after a newer event or a step of its clock.
    this.#since = Math.min(this.#since, Math.floor(until));
    return this.#read({ until: until.toFixed(3) }, () => undefined, AbortSignal.timeout(10_000));
  }

  follow(prompt: (name: string) => void, signal: AbortSignal): Promise<void> {
    return this.#read({}, prompt, signal);
  }

  async #read(range: { until?: string }, prompt: (name: string) => void, signal: AbortSignal): Promise<void> {
    // Not filtered by action, since Podman's names for them differ.
    const query = { ...range, since: this.#since, filters: { type: ['container'], ...this.names.filter() } };
    const stream = await this.client.stream('GET', '/events', { query, deadline: 2 ** 31 - 1, signal });
    await readJsonLines(stream, ({ Action, Actor, time = 0 }: DockerEvent) => {
      const { name = '', signal = '15' } = Actor?.Attributes ?? {};
      this.#since = Math.max(this.#since, time);
      const stopping = Action === 'kill' && (signal === '15' || signal === '9');
      if (stopping || Action === 'oom') this.note(name, Action);
      if (Action === 'die' || Action === 'died') this.note(name, 'die');
      if (Action === 'die' || Action === 'died' || Action === 'destroy' || Action === 'remove') prompt(name);
    }).catch((error: unknown) => {
      throw this.client.lost(error);
    });
  }
}
