import type { Database } from '../../db/database.js';
import type { Contract, WrittenContract, WrittenVerifier } from '../contract.js';
import { contractFaults, digestOf, readContract, verifierFaults } from '../contract.js';
import { InvalidContract, throwFirst } from '../faults.js';

export const PRESET_KINDS = ['contracts', 'verifiers'] as const;
export type PresetKind = (typeof PRESET_KINDS)[number];

export interface Preset {
  kind: PresetKind;
  name: string;
  version: number;
  /** The contract or verifier as it was written, with no defaults filled in. */
  content: unknown;
  digest: string;
  saved_at: number;
  saved_by: string;
}

type Row = Preset & { content: string };
const fromRow = (row: Row): Preset => ({ ...row, content: JSON.parse(row.content) as unknown });

/** A name, and a version if it is pinned to one. */
export interface Reference {
  name: string;
  version?: number;
}

/** Reads `name` or `name@2`. */
export function parseReference(text: string): Reference {
  const written = text.trim().toLowerCase();
  const [pin = '', version] = /@v?(\d{1,15})$/.exec(written) ?? [];
  const name = written.slice(0, written.length - pin.length);
  return { name, version: version === undefined ? undefined : Number(version) };
}

/** The verifier preset that a contract names, if it names one. */
export function verifierNamedBy(content: unknown): Reference | undefined {
  const { verifier } = (content ?? {}) as { verifier?: unknown };
  return typeof verifier === 'string' ? parseReference(verifier) : undefined;
}

/** The verifier that is written in a preset itself. It has no checks if the preset only names one. */
export function ownVerifier(kind: PresetKind, content: unknown): WrittenVerifier {
  const verifier = kind === 'verifiers' ? (content as WrittenVerifier) : (content as WrittenContract).verifier;
  return typeof verifier === 'object' ? verifier : { checks: [] };
}

/** Named contracts and verifiers. Each save is a new version, and no version ever changes. */
export class Presets {
  constructor(private readonly db: Database) {}

  /** Every version of every preset, by name and then oldest first. */
  all(): Preset[] {
    return this.db.sql<Row>('SELECT * FROM presets ORDER BY name, version').all().map(fromRow);
  }

  /** A number that changes with each save, since versions are only ever added. */
  revision(): number {
    return this.db.sql<{ count: number }>('SELECT count(*) AS count FROM presets').get()?.count ?? 0;
  }

  /** The version given, or else the latest. */
  find(kind: PresetKind, name: string, version?: number): Preset | undefined {
    const query = `SELECT * FROM presets WHERE kind = ? AND name = ? AND version = coalesce(?, version)
      ORDER BY version DESC LIMIT 1`;
    const row = this.db.sql<Row>(query).get(kind, name, version ?? null);
    return row && fromRow(row);
  }

  /** Every version of one preset, oldest first. */
  versions(kind: PresetKind, name: string): Preset[] {
    const query = 'SELECT * FROM presets WHERE kind = ? AND name = ? ORDER BY version';
    return this.db.sql<Row>(query).all(kind, name).map(fromRow);
  }

  /** The latest version of each name. */
  latest(kind: PresetKind): Preset[] {
    const query = `SELECT * FROM presets WHERE kind = ? AND (name, version) IN
      (SELECT name, max(version) FROM presets WHERE kind = ? GROUP BY name) ORDER BY name`;
    return this.db.sql<Row>(query).all(kind, kind).map(fromRow);
  }

  /** Looks up `name` or `name@2`, and throws InvalidContract if there is no such preset. */
  named(kind: PresetKind, reference: string): Preset {
    const { name, version } = parseReference(reference);
    const preset = this.find(kind, name, version);
    if (preset) return preset;
    const missing = this.find(kind, name)
      ? 'a version that the preset does not have'
      : `no saved preset; /v1/presets/${kind} lists them`;
    throw new InvalidContract('', `names ${missing}`, 'missing_preset');
  }

  /** Validates a written-out contract, and copies in any verifier that it names. */
  readContract(written: unknown): Contract {
    return readContract(written, (reference) => this.named('verifiers', reference).content);
  }

  /** Reads a contract that is given either written out or as a preset's name. */
  contractFrom(given: unknown): { contract: Contract; preset?: Preset } {
    const preset = typeof given === 'string' ? this.named('contracts', given) : undefined;
    return { contract: this.readContract(preset ? preset.content : given), preset };
  }

  /** Lists every fault that keeps the content from being used now. */
  faults(kind: PresetKind, content: unknown): Iterable<InvalidContract> {
    return kind === 'contracts'
      ? contractFaults(content, (reference) => this.named('verifiers', reference).content)
      : verifierFaults(content);
  }

  /** Throws InvalidContract unless the content could be used now. */
  check(kind: PresetKind, content: unknown): void {
    throwFirst(this.faults(kind, content));
  }

  /** Adds a version without validating it. By default it gets the next number. */
  add(kind: PresetKind, name: string, content: unknown, by: string, asVersion?: number): Preset {
    const version = asVersion ?? (this.find(kind, name)?.version ?? 0) + 1;
    const preset = { kind, name, version, content, digest: digestOf(content), saved_at: Date.now(), saved_by: by };
    this.db
      .sql('INSERT INTO presets VALUES (?, ?, ?, ?, ?, ?, ?)')
      .run(kind, name, version, JSON.stringify(content), preset.digest, preset.saved_at, by);
    return preset;
  }

  /** Validates and writes before its first await, so that whatever the caller has just looked up still holds. */
  async save(kind: PresetKind, name: string, content: unknown, by: string): Promise<Preset> {
    this.check(kind, content);
    const preset = this.add(kind, name, content, by);
    await this.db.durable();
    return preset;
  }
}
