import type { Database } from '../../db/database.js';
import { type Contract, contractFaults, digestOf, InvalidContract, readContract, verifierFaults } from '../contract.js';
import { throwFirst } from '../faults.js';

export const PRESET_KINDS = ['contracts', 'verifiers'] as const;
export type PresetKind = (typeof PRESET_KINDS)[number];

export interface Preset {
  kind: PresetKind;
  name: string;
  version: number;
  /** As it was written. */
  content: unknown;
  digest: string;
  saved_at: number;
  saved_by: string;
}

/** A name, and a version if it is pinned to one. */
export interface Reference {
  name: string;
  version?: number;
}

/** Reads `name` or `name@2`. */
export function parseReference(text: string): Reference {
  const [, name = '', version] = /^(.*?)(?:@v?(\d{1,15}))?$/s.exec(text.trim().toLowerCase()) ?? [];
  return { name, version: version === undefined ? undefined : Number(version) };
}

/** The verifier preset that a contract names, if it names one. */
export function verifierNamedBy(content: unknown): Reference | undefined {
  const { verifier } = (content ?? {}) as { verifier?: unknown };
  return typeof verifier === 'string' ? parseReference(verifier) : undefined;
}

/** Named contracts and verifiers. Each save is a new version, and no version ever changes. */
export class Presets {
  constructor(private readonly db: Database) {}

  /** `clause` is what follows `FROM presets`. */
  select(clause: string, ...values: unknown[]): Preset[] {
    return this.db
      .sql<Preset & { content: string }>(`SELECT * FROM presets ${clause}`)
      .all(...values)
      .map((row) => ({ ...row, content: JSON.parse(row.content) as unknown }));
  }

  /** The version given, or else the latest. */
  find(kind: PresetKind, name: string, version?: number): Preset | undefined {
    return this.select(
      'WHERE kind = ? AND name = ? AND version = coalesce(?, version) ORDER BY version DESC LIMIT 1',
      kind,
      name,
      version ?? null,
    )[0];
  }

  /** Oldest first. */
  versions(kind: PresetKind, name: string): Preset[] {
    return this.select('WHERE kind = ? AND name = ? ORDER BY version', kind, name);
  }

  /** The latest version of each name. */
  latest(kind: PresetKind): Preset[] {
    const newest = 'SELECT name, max(version) FROM presets WHERE kind = ? GROUP BY name';
    return this.select(`WHERE kind = ? AND (name, version) IN (${newest}) ORDER BY name`, kind, kind);
  }

  /** Looks up `name` or `name@2`. */
  named(kind: PresetKind, reference: string): Preset {
    const { name, version } = parseReference(reference);
    const preset = this.find(kind, name, version);
    if (preset) return preset;
    const missing = this.find(kind, name)
      ? 'a version that the preset does not have'
      : `no saved preset; /v1/presets/${kind} lists them`;
    throw new InvalidContract('', `names ${missing}`);
  }

  /** A contract that is written out, with any verifier that it names copied in. */
  readContract(written: unknown): Contract {
    return readContract(written, (reference) => this.named('verifiers', reference).content);
  }

  /** A contract that is written out, or named as a preset. */
  contractFrom(given: unknown): { contract: Contract; preset?: Preset } {
    const preset = typeof given === 'string' ? this.named('contracts', given) : undefined;
    return { contract: this.readContract(preset ? preset.content : given), preset };
  }

  /** All that keeps the content from being used now. */
  faults(kind: PresetKind, content: unknown): Iterable<InvalidContract> {
    return kind === 'contracts'
      ? contractFaults(content, (reference) => this.named('verifiers', reference).content)
      : verifierFaults(content);
  }

  /** Throws InvalidContract unless the content could be used now. */
  check(kind: PresetKind, content: unknown): void {
    throwFirst(this.faults(kind, content));
  }

  /** Adds a version, unchecked: by default, the next. */
  add(kind: PresetKind, name: string, content: unknown, by: string, number?: number): Preset {
    const version = number ?? (this.find(kind, name)?.version ?? 0) + 1;
    const preset = { kind, name, version, content, digest: digestOf(content), saved_at: Date.now(), saved_by: by };
    this.db
      .sql('INSERT INTO presets VALUES (?, ?, ?, ?, ?, ?, ?)')
      .run(kind, name, version, JSON.stringify(content), preset.digest, preset.saved_at, by);
    return preset;
  }

  /** Checks and writes in one turn, so that whatever the caller has just looked up still holds. */
  async save(kind: PresetKind, name: string, content: unknown, by: string): Promise<Preset> {
    this.check(kind, content);
    const preset = this.add(kind, name, content, by);
    await this.db.durable();
    return preset;
  }
}
