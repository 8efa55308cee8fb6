import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import { digestOf, type WrittenVerifier } from '../contract.js';
import { readBundle } from './bundle.js';
import { type Placement, planImport } from './import-plan.js';
import type { Presets } from './presets.js';
import { breakages, followers, type Use, usesOf } from './uses.js';

export interface Plan {
  placements: Placement[];
  /** Each name or setting that would mean something else afterwards, in words. */
  effects: string[];
  /** The same only for a plan that does the same. */
  digest: string;
}

/** Brings bundles into the library. */
export class Importer {
  constructor(
    private readonly db: Database,
    private readonly presets: Presets,
    private readonly settings: Settings,
  ) {}

  plan(value: unknown, update: boolean): Plan {
    const placements = planImport(readBundle(value), (kind, name) => this.presets.versions(kind, name), update);
    const added = placements.filter((placement) => placement.added);
    const uses = usesOf(this.presets, this.settings);
    const newest = new Map(
      added.toSorted((a, b) => a.version - b.version).map((one) => [`${one.kind}/${one.name}`, one]),
    );
    const effects = [
      ...[...newest.values()].flatMap((one) => this.#effects(one, uses)),
      ...uses
        .filter((use) =>
          added.some((one) => one.kind === use.kind && one.name === use.name && one.version === use.version),
        )
        .map(({ user, name, version }) => `${user} names ${name}@${version}, which is missing until this import.`),
    ];
    return { placements, effects, digest: digestOf({ placements, effects }) };
  }

  /** All or nothing. Call it in the turn in which the plan was made. */
  async apply({ placements }: Plan, by: string): Promise<void> {
    this.db.transaction(() => {
      for (const { kind, name, content, version, added } of placements)
        if (added) this.presets.add(kind, name, content, by, version);
    });
    await this.db.durable();
  }

  #effects({ kind, name, version, content }: Placement, uses: Use[]): string[] {
    const before = this.presets.find(kind, name)?.version;
    const users = followers(uses, kind, name).map(({ user }) => user);
    if (before === undefined) return users.map((user) => `${user} names ${name}, which is missing until this import.`);
    if (before > version) return [];
    const also = users.length > 0 ? `, also for ${users.join(', ')}` : '';
    return [
      `The ${kind.slice(0, -1)} ${name} changes from version ${before} to version ${version}${also}.`,
      ...(kind === 'verifiers' ? breakages(uses, name, content as WrittenVerifier) : []),
    ];
  }
}
