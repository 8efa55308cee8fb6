import type { Database } from '../../db/database.js';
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
  result: 'passed' | 'blocked' | 'waived';
  /** The token that asked for it. */
  by: string | null;
  contract_digest: string;
  grader_version: number;
  /** The workspace's fingerprint and the turn: the work that this entry holds for. */
  work: string | null;
  turn: number;
  /** False if the agent may have changed the work while it was being checked, so that its checks hold for nothing later. */
  steady: boolean;
  reasons: Reason[];
  /** Null for a waiver. */
  evidence: Evidence | null;
  /** A waiver's reason. */
  reason: string | null;
  /** The entry that was waived or graded again, or whose checks still held for the same work. */
  based_on: number | null;
}

type Row = Pick<Verification, 'id' | 'key' | 'at' | 'kind'> & { entry: string };

/** The history. The database refuses any change to it. */
export class Verifications {
  constructor(private readonly db: Database) {}

  append(fresh: Omit<Verification, 'id' | 'at'>): Verification {
    const { key, kind, ...entry } = fresh;
    const at = Date.now();
    const { lastInsertRowid } = this.db
      .sql('INSERT INTO verifications (key, at, kind, entry) VALUES (?, ?, ?, ?)')
      .run(key, at, kind, JSON.stringify(entry));
    return { ...fresh, id: Number(lastInsertRowid), at };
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
      .map(({ entry, ...row }) => ({ ...(JSON.parse(entry) as Verification), ...row }));
  }
}
