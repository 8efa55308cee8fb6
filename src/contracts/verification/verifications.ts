import type { Database } from '../../db/database.js';
import type { Verdict } from '../../runs/store/execution.js';
import type { Evidence, Reason } from './grader.js';

export const ENTRY_KINDS = ['verification', 'waiver', 'diagnostic'] as const;
export const TRIGGERS = ['finish_task', 'stop', 'turn_end', 'exit', 'request'] as const;
export type Trigger = (typeof TRIGGERS)[number];

/** One entry in an execution's history. A diagnostic is old evidence graded again, and changes no verdict. */
export interface Verification {
  id: number;
  key: number;
  at: number;
  kind: (typeof ENTRY_KINDS)[number];
  trigger: Trigger;
  /** `pending` if the checks passed on files that kept changing. */
  result: Verdict;
  /** The token that asked for it. */
  by: string | null;
  contract_digest: string;
  grader_version: number;
  /** The entry holds for this fingerprint of the workspace and this turn. It is stored and served as `work`. */
  fingerprint: string | null;
  turn: number;
  /** False if files changed during the checks, in which case their results are never reused. */
  steady: boolean;
  reasons: Reason[];
  /** Null for a waiver. */
  evidence: Evidence | null;
  /** A waiver's reason. */
  reason: string | null;
  /** The entry that was waived or graded again, or whose checks still held for the same work. */
  based_on: number | null;
}

export type NewVerification = Omit<Verification, 'id' | 'at'>;
type Row = Pick<Verification, 'id' | 'key' | 'at' | 'kind'> & { entry: string };

/** Each execution's history of verifications. The database refuses any change to it. */
export class Verifications {
  constructor(private readonly db: Database) {}

  append(verification: NewVerification): Verification {
    const { key, kind, fingerprint, ...entry } = verification;
    const at = Date.now();
    // A waiver or a diagnostic is made from an earlier entry, whose id and time must not be stored with it.
    const json = JSON.stringify({ ...entry, id: undefined, at: undefined, work: fingerprint });
    const insert = this.db.sql('INSERT INTO verifications (key, at, kind, entry) VALUES (?, ?, ?, ?)');
    return { ...verification, id: Number(insert.run(key, at, kind, json).lastInsertRowid), at };
  }

  /** Oldest first. */
  of(key: number): Verification[] {
    return this.#select('WHERE key = ? ORDER BY id', key);
  }

  latestVerification(key: number): Verification | undefined {
    return this.#select("WHERE key = ? AND kind = 'verification' ORDER BY id DESC LIMIT 1", key)[0];
  }

  #select(clause: string, ...values: unknown[]): Verification[] {
    return this.db
      .sql<Row>(`SELECT * FROM verifications ${clause}`)
      .all(...values)
      .map(({ entry, ...row }) => {
        const { work, ...stored } = JSON.parse(entry) as Verification & { work: string | null };
        return { ...stored, ...row, fingerprint: work };
      });
  }
}
