import type { Database } from '../db/database.js';
import { digestOf, InvalidContract, readContract, readVerifier } from './contract.js';
import type { Contract } from './contract.js';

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

  /** Looks up `name` or `name@2`. */
  named(kind: PresetKind, reference: string): Preset {
    const [, name = '', version] = /^(.*?)(?:@v?(\d+))?$/s.exec(reference.trim().toLowerCase()) ?? [];
    const preset = this.find(kind, name, version === undefined ? undefined : Number(version));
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

  /** Throws InvalidContract unless the content could be used now. */
  check(kind: PresetKind, content: unknown): void {
    if (kind === 'contracts') this.readContract(content);
    else readVerifier(content);
  }

  /** Adds the next version, unchecked. */
  add(kind: PresetKind, name: string, content: unknown, by: string): Preset {
    const version = (this.find(kind, name)?.version ?? 0) + 1;
    const preset = { kind, name, version, content, digest: digestOf(content), saved_at: Date.now(), saved_by: by };
    this.db
      .sql('INSERT INTO presets VALUES (?, ?, ?, ?, ?, ?, ?)')
      .run(kind, name, version, JSON.stringify(content), preset.digest, preset.saved_at, by);
    return preset;
  }

  save(kind: PresetKind, name: string, content: unknown, by: string): Promise<Preset> {
    this.check(kind, content);
    return this.db.commit(() => this.add(kind, name, content, by));
  }
}
