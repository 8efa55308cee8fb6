import { EventEmitter } from 'node:events';
import type { NewEvent } from './events.js';
import type { Execution } from './execution.js';

export interface DeferredChange {
  changes: Partial<Execution>;
  event: NewEvent | undefined;
  at: number;
}

/** The changes to executions that the disk has refused, oldest first. It emits the key of each as it is added. */
export class DeferredChanges extends EventEmitter<{ added: [key: number] }> {
  readonly byKey = new Map<number, DeferredChange[]>();

  add(key: number, change: DeferredChange): void {
    this.byKey.set(key, [...(this.byKey.get(key) ?? []), change]);
    queueMicrotask(() => this.emit('added', key));
  }

  /** The execution as it will be once its changes are written. */
  applyTo(execution: Execution): Execution {
    const deferred = this.byKey.get(execution.key) ?? [];
    return deferred.reduce((sofar, { changes }) => ({ ...sofar, ...changes }), execution);
  }
}
