import { LRUCache } from 'lru-cache';
import { LONGEST_TIMER_MS } from '../../async/timers.js';
import { readJsonLines } from '../json-lines.js';
import type { Names } from '../names.js';
import type { DockerClient } from './client.js';

interface DockerEvent {
  Action?: string;
  Actor?: { Attributes?: { name?: string; signal?: string } };
  time?: number;
}

/** Follows the events of a runtime's containers, and remembers the signals and OOM kills that an inspection omits. */
export class ContainerEvents {
  readonly #seen = new LRUCache<string, true>({ max: 10_000 });
  /** Each request asks for the events from this time on, in seconds since 1970. */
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

  /** True if a container exited before the last `catchUp`, by the engine's clock, and there was no event for it. */
  missedExit(name: string, stoppedAt: number): boolean {
    return stoppedAt < this.#caughtUpTo && !this.saw(name, 'die');
  }

  /** Reads the events that the engine kept while nobody was listening. `now` is on the engine's clock. */
  catchUp(now: string): Promise<void> {
    this.#caughtUpTo = Date.parse(now);
    const until = this.#caughtUpTo / 1000;
    // The engine refuses a range that ends before it starts, as it would after a newer event or a clock change.
    this.#since = Math.min(this.#since, Math.floor(until));
    return this.#read({ until: until.toFixed(3) }, () => undefined, AbortSignal.timeout(10_000));
  }

  follow(onChange: (name: string) => void, signal: AbortSignal): Promise<void> {
    return this.#read({}, onChange, signal);
  }

  async #read(range: { until?: string }, onChange: (name: string) => void, signal: AbortSignal): Promise<void> {
    // The query does not filter by action, since Podman's names for them differ.
    const query = { ...range, since: this.#since, filters: { type: ['container'], label: this.names.selector() } };
    const stream = await this.client.stream('GET', '/events', { query, deadline: LONGEST_TIMER_MS, signal });
    await readJsonLines(stream, ({ Action, Actor, time = 0 }: DockerEvent) => {
      const { name = '', signal = '15' } = Actor?.Attributes ?? {};
      this.#since = Math.max(this.#since, time);
      const stopping = Action === 'kill' && (signal === '15' || signal === '9');
      if (stopping || Action === 'oom') this.note(name, Action);
      const died = Action === 'die' || Action === 'died';
      if (died) this.note(name, 'die');
      if (died || Action === 'pause' || Action === 'destroy' || Action === 'remove') onChange(name);
    }).catch((error: unknown) => {
      throw this.client.lost(error);
    });
  }
}
