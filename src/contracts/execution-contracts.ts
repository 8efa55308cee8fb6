import type { Database } from '../db/database.js';
import type { Execution } from '../runs/store/execution.js';
import type { Executions } from '../runs/store/executions.js';
import { type Contract, digestOf } from './contract.js';
import type { GateState } from './gate/machine/state.js';

/** An execution with its own copy of its contract. */
export interface ExecutionContract {
  execution: Execution;
  contract: Contract;
  /** Where the contract came from. */
  source: string;
  digest: string;
  /** `oz`, or the third-party harness that the run names. */
  harness: string;
  /** The verification after the exit has been made. */
  settled: boolean;
  gate: GateState;
}

/** A contract, and where it came from, such as `contract_rules[0].contract (fix-and-prove@2)`. */
export type SelectedContract = Pick<ExecutionContract, 'contract' | 'source'>;

type Row = Record<'contract' | 'source' | 'digest' | 'harness' | 'progress', string> & { settled: number };

/** The `agreements` table. Its `progress` column holds the gate's state. */
export class ExecutionContracts {
  constructor(
    private readonly db: Database,
    private readonly executions: Pick<Executions, 'get'>,
  ) {}

  add(
    key: number,
    { contract, source }: Pick<ExecutionContract, 'contract' | 'source'>,
    harness: string,
    gate: GateState,
  ): void {
    this.db
      .sql('INSERT INTO agreements VALUES (?, 0, ?, ?, ?, ?, ?)')
      .run(key, digestOf(contract), source, harness, JSON.stringify(gate), JSON.stringify(contract));
  }

  /** Records what an execution's contract was before `required_contract` was added: another one, or none. */
  keepOwn(key: number, own: SelectedContract | undefined): void {
    const selected = own ? JSON.stringify({ contract: own.contract, source: own.source }) : null;
    this.db.sql('INSERT INTO own_contracts VALUES (?, ?)').run(key, selected);
  }

  /** An execution's contract without `required_contract`. */
  own(key: number): SelectedContract | undefined {
    const row = this.db.sql<{ selected: string | null }>('SELECT selected FROM own_contracts WHERE key = ?').get(key);
    if (!row) return this.get(key);
    return row.selected === null ? undefined : (JSON.parse(row.selected) as SelectedContract);
  }

  has(key: number): boolean {
    return this.db.sql('SELECT 1 FROM agreements WHERE key = ?').get(key) !== undefined;
  }

  get(key: number): ExecutionContract {
    const row = this.db.sql<Row>('SELECT * FROM agreements WHERE key = ?').get(key);
    if (!row) throw new Error(`The execution with the key ${key} has no contract.`);
    const { source, digest, harness } = row;
    const contract = JSON.parse(row.contract) as Contract;
    const gate = JSON.parse(row.progress) as GateState;
    return { execution: this.executions.get(key), contract, source, digest, harness, settled: row.settled === 1, gate };
  }

  saveGate(key: number, gate: GateState): void {
    this.db.sql('UPDATE agreements SET progress = ? WHERE key = ?').run(JSON.stringify(gate), key);
  }

  settle(key: number): void {
    this.db.sql('UPDATE agreements SET settled = 1 WHERE key = ?').run(key);
  }

  /** The executions that have been launched or have ended, and have no final verification yet. */
  unsettled(): Pick<Execution, 'key' | 'state'>[] {
    const query =
      "SELECT key, state FROM agreements CROSS JOIN executions USING (key) WHERE settled = 0 AND state IN ('running', 'reporting', 'finished')";
    return this.db.sql<Pick<Execution, 'key' | 'state'>>(query).all();
  }
}
