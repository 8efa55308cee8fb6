import type { Cramped, NoRoom } from '../../engine/engine.js';
import type { EngineLink } from '../engine-link.js';
import type { Execution } from '../execution.js';
import type { Executions } from '../executions.js';
import { limitsFor } from './shapes.js';
import type { Limits } from './shapes.js';

/** How long an engine gets to hand on the room of an agent that has ended. */
const HANDOVER_MS = 15_000;

interface Need {
  execution: Execution;
  waiting: boolean;
  /** The key of the agent that was last stopped for it. */
  given?: number;
}

/** Who waits for room on an engine that reserves it, and whether any will come. */
export class Room {
  readonly #needs = new Set<Need>();

  constructor(private readonly deps: { executions: Executions; link: EngineLink; settings: Limits }) {}

  get isShort(): boolean {
    return [...this.#needs].some(({ waiting }) => waiting);
  }

  /** Follows the making of a sandbox that an execution waits for, until `met` is called. */
  need(execution: Execution): { cramped: Cramped; met: () => void } {
    const need: Need = { execution, waiting: false };
    this.#needs.add(need);
    return { cramped: (waiting) => void (need.waiting = waiting), met: () => void this.#needs.delete(need) };
  }

  /** Whether an agent's room would serve an execution for which no other is being freed. */
  wants(agent: Execution): boolean {
    return this.#takerOf(agent) !== undefined;
  }

  /** Notes that an agent is being stopped. */
  freeing(agent: Execution): void {
    const taker = this.#takerOf(agent);
    if (taker) taker.given = agent.key;
  }

  /** Tells an engine that is full from one that a sandbox will never fit: an agent as large ran during its wait. */
  mayCome(waiting: Execution, { since }: NoRoom): boolean {
    return this.deps.executions
      .select("WHERE (state IN ('running', 'reporting') OR finished_at >= ?) AND running_at IS NOT NULL", since)
      .some((other) => (other.reporting_at ?? Infinity) >= since && this.#covers(other, waiting));
  }

  #takerOf(agent: Execution): Need | undefined {
    const isServed = (given: number | undefined): boolean =>
      given !== undefined &&
      this.deps.executions
        .select('WHERE key = ?', given)
        .some(({ reporting_at }) => (reporting_at ?? Infinity) > Date.now() - HANDOVER_MS);
    return [...this.#needs].find(
      ({ execution, waiting, given }) => waiting && this.#covers(agent, execution) && !isServed(given),
    );
  }

  #covers(larger: Execution, smaller: Execution): boolean {
    const { link, settings } = this.deps;
    const memory = link.facts?.memory ?? Infinity;
    const [has, needs] = [limitsFor(larger.spec, settings, memory), limitsFor(smaller.spec, settings, memory)];
    return has.memory >= needs.memory && (has.cpus ?? 0) >= (needs.cpus ?? 0);
  }
}
