import { hash } from 'node:crypto';
import type { Database } from '../db/database.js';
import type { Execution } from '../runs/store/execution.js';

const DOCUMENT_KEY = /^[A-Za-z0-9](?:[\w.-]{0,62}[A-Za-z0-9])?$/;
const LIMITS = { bytes: 2 ** 20, keys: 50, revisions: 200 };

/** Identifies one saved revision. `url` always shows the document's current revision. */
export interface Receipt {
  key: string;
  revision: number;
  url: string;
  digest: string;
  size: number;
  execution_id: string;
  saved_at: number;
}

type Row = Omit<Receipt, 'url'> & { run_id: string };
const COLUMNS = 'run_id, name AS key, revision, digest, size, execution_id, saved_at';

/** A document that cannot be saved. The message is for the agent. */
export class DocumentRefused extends Error {}

/** Markdown that agents save with their runs. A run's executions share its documents. */
export class Documents {
  constructor(
    private readonly db: Database,
    private readonly publicUrl: () => string,
  ) {}

  /** Adds a revision, unless the content is that of the current one. Resolves once it is on disk. */
  async save({ run_id, execution_id }: Execution, key: string, content: string): Promise<Receipt> {
    const size = Buffer.byteLength(content);
    if (!DOCUMENT_KEY.test(key)) {
      throw new DocumentRefused(
        'A key has up to 64 letters, digits and . _ -, and starts and ends with a letter or digit.',
      );
    }
    if (content.trim() === '')
      throw new DocumentRefused('The document is empty. Give it a file, or text on standard input.');
    if (size > LIMITS.bytes) throw new DocumentRefused('The document is over the limit of 1 MiB.');
    const digest = `sha256:${hash('sha256', content)}`;

    // A refusal is returned, since a throw would roll back the other writes that share this transaction.
    const saved = await this.db.commit(() => {
      const all = this.current(run_id);
      const current = all.find((receipt) => receipt.key === key);
      if (current?.digest === digest) return current;
      if (!current && all.length >= LIMITS.keys)
        return new DocumentRefused(`The run is at its limit of ${LIMITS.keys} documents.`);
      const revision = (current?.revision ?? 0) + 1;
      if (revision > LIMITS.revisions)
        return new DocumentRefused(`The document is at its limit of ${LIMITS.revisions} revisions.`);
      const row = this.db
        .sql<Row>(`INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING ${COLUMNS}`)
        .get(run_id, key, revision, execution_id, digest, size, Date.now(), content);
      return this.#receipt(row as Row);
    });
    if (saved instanceof DocumentRefused) throw saved;
    return saved;
  }

  /** The current revision of each of a run's documents. */
  current(runId: string): Receipt[] {
    const latest = `SELECT ${COLUMNS}, max(revision) AS revision FROM documents WHERE run_id = ? GROUP BY name ORDER BY name`;
    const rows = this.db.sql<Row>(latest).all(runId);
    return rows.map((row) => this.#receipt(row));
  }

  /** The revision given, or else the current one. */
  read(runId: string, key: string, revision?: number): (Receipt & { content: string }) | undefined {
    const row = this.db
      .sql<Row & { content: string }>(
        `SELECT ${COLUMNS}, content FROM documents WHERE run_id = ? AND name = ? AND revision = coalesce(?, revision) ORDER BY revision DESC LIMIT 1`,
      )
      .get(runId, key, revision ?? null);
    return row && { ...this.#receipt(row), content: row.content };
  }

  #receipt({ run_id, key, revision, digest, size, execution_id, saved_at }: Row): Receipt {
    const url = `${this.publicUrl()}/runs/${encodeURIComponent(run_id)}/documents/${key}`;
    return { key, revision, url, digest, size, execution_id, saved_at };
  }
}
