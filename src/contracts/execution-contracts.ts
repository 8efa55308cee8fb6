import type { Database } from '../db/database.js';
import type { Verdict } from '../runs/store/execution.js';
import { type Contract, digestOf } from './contract.js';
import type { Selected } from './selection.js';

export interface Handoff {
  status: 'success' | 'failure';
  /** Masked. */
  summary: string;
  /** The agent's own finish-task, the run's state at Warp, or the runtime on the agent's behalf. */
  source: 'finish_task' | 'warp' | 'runtime';
}

/** Where the gate stands with an execution. A turn is the agent's work from one prompt to its stop. */
export interface Progress {
  turn: number;
  /** The agent has stopped, so whatever it does next begins a new turn. */
  turnEnded: boolean;
  turnEndedAt?: number;
  refusals: number;
  /** How many of this turn's stops only waited for background work. */
  pauses?: number;
  /** The agent's last step was such a stop. */
  paused?: boolean;
  /** When a harness's hook was last answered, or the gate last judged a turn that had fallen silent. */
  quietSince?: number;
  /** How long the run asked to wait for a follow-up, if the runtime keeps that time in the CLI's place. */
  idleWindow?: number;
  /** This turn's. */
  handoff?: Handoff;
  /** A finish-task that was let through, and is not known to have succeeded. */
  proposed?: Handoff;
  /** The kinds of hook that have fired: `claude`, `codex` or `warp`. */
  hooks: string[];
  /** The verdict that was last reached, with the work and the turn that it was reached on. */
  standing?: { verdict: Exclude<Verdict, 'pending'>; work: string | null; turn: number };
  /** The answer to the last request that changed any of this, in case a restart has it asked again. */
  answered?: { request: string; status: number; text: string };
  /** What Warp showed at the end of the last turn that was checked. */
  seenAtWarp?: string;
  followUpAt?: number;
  /** Attempts left at telling Warp of the runtime's own failure handoff. */
  failureOwed?: number;
  /** That failure was sent again, after Warp showed a success over it. */
  failureRepeated?: boolean;
  costUsd?: number;
}

/** An execution's own copy of its contract. */
export interface ExecutionContract extends Selected {
  key: number;
  digest: string;
  /** `oz`, or the third-party harness that the run names. */
  harness: string;
  /** The verification after the exit has been made. */
  settled: boolean;
  progress: Progress;
}

type Row = Omit<ExecutionContract, 'contract' | 'progress' | 'settled'> & {
  contract: string;
  progress: string;
  settled: number;
};

export class ExecutionContracts {
  constructor(private readonly db: Database) {}

  add(key: number, { contract, source }: Selected, harness: string, refusals: number): void {
    const progress: Progress = { turn: 1, turnEnded: false, refusals, hooks: [] };
    this.db
      .sql('INSERT INTO agreements VALUES (?, 0, ?, ?, ?, ?, ?)')
      .run(key, digestOf(contract), source, harness, JSON.stringify(progress), JSON.stringify(contract));
  }

  find(key: number): ExecutionContract | undefined {
    const row = this.db.sql<Row>('SELECT * FROM agreements WHERE key = ?').get(key);
    return (
      row && {
        ...row,
        settled: row.settled === 1,
        contract: JSON.parse(row.contract) as Contract,
        progress: JSON.parse(row.progress) as Progress,
      }
    );
  }

  has(key: number): boolean {
    return this.db.sql('SELECT 1 FROM agreements WHERE key = ?').get(key) !== undefined;
  }

  get(key: number): ExecutionContract {
    const agreement = this.find(key);
    if (!agreement) throw new Error(`The execution with the key ${key} has no contract.`);
    return agreement;
  }

  update(key: number, changes: Partial<Progress>): void {
    const progress = JSON.stringify({ ...this.get(key).progress, ...changes });
    this.db.sql('UPDATE agreements SET progress = ? WHERE key = ?').run(progress, key);
  }

  settle(key: number): void {
    this.db.sql('UPDATE agreements SET settled = 1 WHERE key = ?').run(key);
  }

  /** The executions that have been launched or have ended, and have no final verification yet. */
  open(): { key: number; state: string }[] {
    const query =
      "SELECT key, state FROM agreements CROSS JOIN executions USING (key) WHERE settled = 0 AND state IN ('running', 'reporting', 'finished')";
    return this.db.sql<{ key: number; state: string }>(query).all();
  }
}

/** Whether a harness's own hooks watch the agent. If not, its handoff is taken from Warp. */
export function isHooked({ progress }: ExecutionContract): boolean {
  return progress.hooks.some((kind) => kind !== 'warp');
}
