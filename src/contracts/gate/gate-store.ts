import type { Settings } from '../../config/settings.js';
import { isStorageFailure } from '../../db/database.js';
import type { Execution } from '../../runs/store/execution.js';
import type { ContractStores } from '../stores.js';
import type { Task, Write } from './machine/decision.js';
import type { GateEvent } from './machine/events.js';
import { transition } from './machine/transition.js';

interface Dependencies extends Pick<ContractStores, 'db' | 'runs' | 'executionContracts' | 'telemetry'> {
  settings: Pick<Settings, 'keep_blocked' | 'pause_limit' | 'warp_poll_interval'>;
}

/** The only writer of the gate's state and of verdicts. */
export class GateStore {
  constructor(private readonly deps: Dependencies) {}

  /** Stores the next state and makes its writes, in one transaction. Returns the tasks, which are left to `Gate`. */
  apply(key: number, event: GateEvent): readonly Task[] {
    const { db, executionContracts, runs, settings } = this.deps;
    const { execution, contract, settled, gate } = executionContracts.get(key);
    const hasSecrets = runs.secretStore.has(key);
    const context = { now: Date.now(), execution, contract, settled, hasSecrets, settings };
    const { state, writes, tasks } = transition(gate, event, context);
    try {
      db.transaction(() => {
        if (state !== gate) executionContracts.saveGate(key, state);
        for (const write of writes) this.#write(execution, write);
      });
    } catch (error) {
      // Outside a transaction, a stop takes effect even on a full disk.
      const stop = writes.find(({ type }) => type === 'stop');
      if (stop && isStorageFailure(error) && !db.inTransaction) this.#write(execution, stop);
      throw error;
    }
    return tasks;
  }

  #write(execution: Execution, write: Write): void {
    const { executionContracts, runs, settings, telemetry } = this.deps;
    const { executions, workspaces } = runs;
    const { key } = execution;
    switch (write.type) {
      case 'record':
        return executions.addEvent(key, write.event);
      case 'count_refusal':
        return telemetry.count('refusals', key);
      case 'set_parent':
        executions.update(execution, { parent_run_id: write.runId });
        return;
      case 'set_verdict':
        executions.update(execution, { verdict: write.verdict }, { type: 'verdict', verdict: write.verdict });
        return;
      case 'settle': {
        const keepUntil = Date.now() + (write.keepWorkspace ? settings.keep_blocked : 0);
        executionContracts.settle(key);
        return workspaces.releaseAt(key, Math.min(workspaces.heldUntil(key) ?? 0, keepUntil));
      }
      case 'stop':
        return executions.requestStop(key, write.reason);
    }
  }
}
