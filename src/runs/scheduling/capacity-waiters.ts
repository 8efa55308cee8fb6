import type { Engine } from '../../engine/engine.js';
import type { NoCapacity } from '../../engine/errors.js';
import type { Shape } from '../../engine/sandboxes.js';
import type { Core } from '../core.js';
import { type Limits, limitsFor } from '../sandboxes/shapes.js';
import type { Execution } from '../store/execution.js';

/** How long an engine may take to give a stopped agent's capacity to a sandbox that waits. */
const HANDOVER_MS = 15_000;

interface Waiter {
  execution: Execution;
  isCancelled: () => boolean;
  /** The key of the agent that was last stopped to make capacity for it. */
  stoppedAgent?: number;
}

interface Dependencies extends Pick<Core, 'engineHealth' | 'executions'> {
  engine: Pick<Engine, 'capacity'>;
  settings: Limits;
}

/** Tracks the executions that need a sandbox from an engine that is full. */
export class CapacityWaiters {
  readonly #waiters = new Set<Waiter>();

  constructor(private readonly deps: Dependencies) {}

  /** True while an execution waits for a sandbox that the engine cannot schedule. */
  get isShort(): boolean {
    return this.#blocked().length > 0;
  }

  /** Notes that an execution is waiting for a sandbox, until the returned function is called. */
  add(execution: Execution, isCancelled = (): boolean => false): () => void {
    const waiter = { execution, isCancelled };
    this.#waiters.add(waiter);
    return () => this.#waiters.delete(waiter);
  }

  /** True if stopping this idle agent would let a waiting execution be scheduled. */
  wouldUnblock(agent: Execution): boolean {
    return this.#waiterFor(agent) !== undefined;
  }

  /** Notes that an agent is being stopped, so that no second agent is stopped for the same waiter. */
  markStopping(agent: Execution): void {
    const waiter = this.#waiterFor(agent);
    if (waiter) waiter.stoppedAgent = agent.key;
  }

  /** True if an agent at least as large ran during the wait. If none did, the sandbox may never fit the engine. */
  canWait(waiting: Execution, { since }: NoCapacity): boolean {
    return this.deps.executions.ranSince(since).some((other) => this.#isAtLeastAsLarge(other, waiting));
  }

  /** Pairs each unschedulable sandbox with one waiter that has the same limits. */
  #blocked(): Waiter[] {
    const shapes = this.deps.engine.capacity?.unschedulable().filter(({ role }) => role === 'agent') ?? [];
    const blocked: Waiter[] = [];
    for (const waiter of this.#waiters) {
      const { memory, cpus } = this.#limitsOf(waiter.execution);
      const index = shapes.findIndex((shape) => shape.memory === memory && shape.cpus === cpus);
      if (index < 0) continue;
      shapes.splice(index, 1);
      if (!waiter.isCancelled()) blocked.push(waiter);
    }
    return blocked;
  }

  #waiterFor(agent: Execution): Waiter | undefined {
    return this.#blocked().find((waiter) => this.#isAtLeastAsLarge(agent, waiter.execution) && !this.#isServed(waiter));
  }

  #isServed({ stoppedAgent }: Waiter): boolean {
    const agent = stoppedAgent === undefined ? undefined : this.deps.executions.findByKey(stoppedAgent);
    return agent !== undefined && (agent.reporting_at ?? Infinity) > Date.now() - HANDOVER_MS;
  }

  #isAtLeastAsLarge(first: Execution, second: Execution): boolean {
    const has = this.#limitsOf(first);
    const needs = this.#limitsOf(second);
    return has.memory >= needs.memory && (has.cpus ?? 0) >= (needs.cpus ?? 0);
  }

  #limitsOf({ spec }: Execution): Pick<Shape, 'memory' | 'cpus'> {
    return limitsFor(spec, this.deps.settings, this.deps.engineHealth.facts?.memory ?? Infinity);
  }
}
