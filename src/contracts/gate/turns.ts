import type { Runtime } from '../../runs/runtime.js';
import type { Documents } from '../documents.js';
import type { ExecutionContracts, Handoff } from '../execution-contracts.js';
import type { Telemetry } from '../telemetry.js';
import type { Verdicts } from '../verification/verdicts.js';
import type { Trigger, Verification } from '../verification/verifications.js';
import { surrender } from './feedback.js';

export const MOST_REFUSALS = 3;
const MOST_PAUSES = 12;
const FAILURE_ATTEMPTS = 20;
const LONGEST_SUMMARY = 200_000;

interface Dependencies {
  runtime: Runtime;
  executionContracts: ExecutionContracts;
  documents: Documents;
  verdicts: Verdicts;
  telemetry: Telemetry;
}

/** The bookkeeping of turns, which the hooks and the watch on Warp share. */
export class Turns {
  constructor(private readonly deps: Dependencies) {}

  /** Begins a turn. One that answers the runtime's own follow-up carries its refusals on. */
  begin(key: number): void {
    const { executionContracts, runtime, verdicts } = this.deps;
    const { turn, refusals, followUpAt } = executionContracts.get(key).progress;
    const cleared = {
      handoff: undefined,
      proposed: undefined,
      followUpAt: undefined,
      failureOwed: undefined,
      failureRepeated: undefined,
      pauses: undefined,
    };
    runtime.db.transaction(() => {
      executionContracts.update(key, {
        turn: turn + 1,
        turnEnded: false,
        refusals: followUpAt ? refusals : 0,
        ...cleared,
      });
      verdicts.unsettle(key);
    });
  }

  /** Ends the turn, which starts the run's idle window. */
  end(key: number): void {
    this.deps.executionContracts.update(key, { turnEnded: true, turnEndedAt: Date.now() });
  }

  /** Lets a stop pass as a wait for background work, unless the turn has had too many. Says whether it did. */
  pause(key: number): boolean {
    const { executionContracts, runtime } = this.deps;
    const pauses = (executionContracts.get(key).progress.pauses ?? 0) + 1;
    if (pauses > MOST_PAUSES) return false;
    runtime.db.transaction(() => {
      executionContracts.update(key, { pauses, paused: true });
      runtime.executions.addEvent(key, { type: 'paused', pauses });
    });
    return true;
  }

  /** A handoff as it may be stored. The links that the runtime gave out stay whole, whatever they happen to contain. */
  handoff(key: number, { status, summary, source }: Handoff): Handoff {
    const { documents, runtime } = this.deps;
    const execution = runtime.executions.get(key);
    const masker = runtime.secretStore.masker(execution);
    const around = (text: string, [link, ...others]: string[]): string =>
      link
        ? text
            .split(link)
            .map((piece) => around(piece, others))
            .join(link)
        : (masker?.mask(text) ?? '');
    const links = documents
      .current(execution.run_id)
      .map(({ url }) => url)
      .sort((a, b) => b.length - a.length);
    return { status, source, summary: around(summary, links).slice(0, LONGEST_SUMMARY) };
  }

  handOver(key: number, handoff: Handoff): void {
    const { executionContracts, runtime } = this.deps;
    runtime.db.transaction(() => {
      executionContracts.update(key, { handoff, proposed: undefined });
      runtime.executions.addEvent(key, { type: 'handed_off', status: handoff.status, source: handoff.source });
    });
  }

  refuse(key: number, at: Trigger): void {
    const { executionContracts, runtime, telemetry } = this.deps;
    const refusals = executionContracts.get(key).progress.refusals + 1;
    runtime.db.transaction(() => {
      executionContracts.update(key, { refusals });
      telemetry.count('refusals', key);
      runtime.executions.addEvent(key, { type: 'refused', at, refusals });
    });
  }

  /** Reports failure in the agent's place, which leaves the run BLOCKED at Warp and resumable. */
  async giveUp(key: number, entry: Verification, why: string): Promise<void> {
    const { executionContracts, runtime } = this.deps;
    const summary = surrender(entry, runtime.executions.get(key).run_id, why);
    runtime.db.transaction(() => {
      this.handOver(key, { status: 'failure', summary, source: 'runtime' });
      executionContracts.update(key, { failureOwed: FAILURE_ATTEMPTS, followUpAt: undefined });
    });
    await this.sendFailure(key);
  }

  /** One attempt at the failure that is owed to Warp, if one is. */
  async sendFailure(key: number): Promise<void> {
    const { executionContracts, runtime } = this.deps;
    const { failureOwed = 0, handoff, turn } = executionContracts.get(key).progress;
    if (failureOwed <= 0 || !handoff) return;
    const { result } = await runtime.reports.finishWithFailure(runtime.executions.get(key), handoff.summary);
    runtime.executions.addEvent(key, { type: 'failure_reported', result });
    if (executionContracts.get(key).progress.turn === turn)
      executionContracts.update(key, { failureOwed: result === 'retry' ? failureOwed - 1 : 0 });
  }
}
