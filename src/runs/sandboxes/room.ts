import type { EngineFacts } from '../../engine/engine.js';
import type { Execution } from '../execution.js';
import type { Executions } from '../executions.js';
import { limitsFor } from './shapes.js';
import type { Limits } from './shapes.js';

/** Tells an engine that is full from one that a sandbox will never fit. */
export class Room {
  constructor(private readonly deps: { executions: Executions; settings: Limits }) {}

  /** Whether an agent that needs as much has been running since the time given, so that its room will come free. */
  mayCome(waiting: Execution, facts: EngineFacts, since: number): boolean {
    const { executions, settings } = this.deps;
    const needsOf = ({ spec, verdict }: Execution): number[] => {
      const { memory, cpus = 0 } = limitsFor(spec, settings, facts.memory);
      // A run under a contract also needs room for its workspace.
      return [memory, cpus, Number(verdict !== null)];
    };
    const needs = needsOf(waiting);
    return executions
      .select("WHERE (state IN ('running', 'reporting') OR finished_at >= ?) AND running_at IS NOT NULL", since)
      .filter(({ reporting_at }) => (reporting_at ?? Infinity) >= since)
      .some((other) => needsOf(other).every((has, index) => has >= (needs[index] ?? 0)));
  }
}
