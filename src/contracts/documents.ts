import { hash } from 'node:crypto';
import { type Database, isStorageFailure } from '../db/database.js';
import type { Feature } from '../runs/feature.js';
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

/** The links by which a summary can refer to a document. */
export interface DocumentLinks {
  key: string;
  url: string;
  /** The links that an agent may have been given before the server's address changed. */
  earlier_urls?: string[];
}

const pathOf = (runId: string, key: string): string => `/runs/${encodeURIComponent(runId)}/documents/${key}`;

type Row = Omit<Receipt, 'url'> & { run_id: string };
const COLUMNS = 'run_id, name AS key, revision, digest, size, execution_id, saved_at';

/** A document that cannot be saved. The message is for the agent. */
export class DocumentRefused extends Error {}

/** Markdown that agents save with their runs. A run's executions share its documents. */
export class Documents implements Feature {
  constructor(
    private readonly db: Database,
    private readonly publicUrl: () => string,
  ) {}

  start(): void {
    try {
      this.#recordOrigin();
    } catch (error) {
      // A full disk must not stop the start. The next save records the origin.
      if (!isStorageFailure(error)) throw error;
    }
  }

  /** Records the origin that links are now built on, and forgets those that are older than every document. */
  #recordOrigin(): void {
    const { db } = this;
    const origin = this.publicUrl();
    const inUse = db.sql<{ origin: string }>('SELECT origin FROM link_origins WHERE retired_at IS NULL').all();
    if (inUse.length === 1 && inUse[0]?.origin === origin) return;
    db.transaction(() => {
      db.sql('UPDATE link_origins SET retired_at = ? WHERE retired_at IS NULL').run(Date.now());
      db.sql('DELETE FROM link_origins WHERE NOT EXISTS (SELECT 1 FROM documents WHERE saved_at <= retired_at)').run();
      db.sql('INSERT OR REPLACE INTO link_origins VALUES (?, NULL)').run(origin);
    });
  }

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

    return this.db.commit(() => {
      this.#recordOrigin();
      const all = this.current(run_id);
      const current = all.find((receipt) => receipt.key === key);
      if (current?.digest === digest) return current;
      if (!current && all.length >= LIMITS.keys)
        throw new DocumentRefused(`The run is at its limit of ${LIMITS.keys} documents.`);
      const revision = (current?.revision ?? 0) + 1;
      if (revision > LIMITS.revisions)
        throw new DocumentRefused(`The document is at its limit of ${LIMITS.revisions} revisions.`);
      const row = this.db
        .sql<Row>(`INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING ${COLUMNS}`)
        .get(run_id, key, revision, execution_id, digest, size, Date.now(), content);
      return this.#receipt(row as Row);
    });
  }

  /** The current revision of each of a run's documents. */
  current(runId: string): Receipt[] {
    const latest = `SELECT ${COLUMNS}, max(revision) AS revision FROM documents WHERE run_id = ? GROUP BY name ORDER BY name`;
    const rows = this.db.sql<Row>(latest).all(runId);
    return rows.map((row) => this.#receipt(row));
  }

  /** The links to each of a run's documents, on every origin that the server has had since the document was saved. */
  links(runId: string): DocumentLinks[] {
    const firstSaves =
      'SELECT name AS key, min(saved_at) AS at FROM documents WHERE run_id = ? GROUP BY name ORDER BY name';
    const retired = this.db.sql<{ origin: string }>('SELECT origin FROM link_origins WHERE retired_at >= ?');
    const documents = this.db.sql<{ key: string; at: number }>(firstSaves).all(runId);
    return documents.map(({ key, at }) => {
      const path = pathOf(runId, key);
      const earlier_urls = retired.all(at).map(({ origin }) => origin + path);
      return { key, url: this.publicUrl() + path, ...(earlier_urls.length > 0 && { earlier_urls }) };
    });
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
    const url = this.publicUrl() + pathOf(run_id, key);
    return { key, revision, url, digest, size, execution_id, saved_at };
  }
}
