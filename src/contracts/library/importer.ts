import type { Settings } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import { digestOf, type WrittenVerifier } from '../contract.js';
import { type Bundle, readBundle } from './bundle.js';
import { type Placement, planImport } from './import-plan.js';
import type { Presets } from './presets.js';
import { mapInSlices } from './slices.js';
import { breakages, unpinnedUses, type PresetUse, usesOf } from './uses.js';

export interface ImportPlan {
  placements: Placement[];
  /** A sentence for each name or setting that would mean something else after the import. */
  effects: string[];
  /** A hash of the plan, so that an import can tell whether its preview is still true. */
  digest: string;
}

export class Importer {
  constructor(
    private readonly db: Database,
    private readonly presets: Presets,
    private readonly settings: Settings,
  ) {}

  /** Other requests are served meanwhile, so the plan is made again if one of them has saved a preset. */
  async plan(value: unknown, update: boolean): Promise<ImportPlan> {
    const bundle = await readBundle(value);
    for (;;) {
      const revision = this.presets.revision();
      const plan = await this.#plan(bundle, update);
      if (this.presets.revision() === revision) return plan;
    }
  }

  /** Writes a plan in one transaction. The plan may be stale if anything was awaited since it was made. */
  async apply({ placements }: ImportPlan, by: string): Promise<void> {
    this.db.transaction(() => {
      for (const { kind, name, content, version, added } of placements)
        if (added) this.presets.add(kind, name, content, by, version);
    });
    await this.db.durable();
  }

  async #plan(bundle: Bundle, update: boolean): Promise<ImportPlan> {
    const placements = await planImport(bundle, (kind, name) => this.presets.versions(kind, name), update);
    const added = placements.filter((placement) => placement.added);
    const uses = usesOf(this.presets, this.settings);
    const newest = new Map(
      added.toSorted((a, b) => a.version - b.version).map((one) => [`${one.kind}/${one.name}`, one]),
    );
    const effects = (await mapInSlices([...newest.values()], (one) => this.#effects(one, uses))).flat();
    const addedVersions = new Set(added.map(({ kind, name, version }) => `${kind}/${name}@${version}`));
    for (const { user, kind, name, version } of uses) {
      if (addedVersions.has(`${kind}/${name}@${version}`))
        effects.push(`${user} names ${name}@${version}, which is missing until this import.`);
    }
    return { placements, effects, digest: digestOf([await mapInSlices(placements, digestOf), effects]) };
  }

  #effects({ kind, name, version, content }: Placement, uses: PresetUse[]): string[] {
    const before = this.presets.find(kind, name)?.version;
    const users = unpinnedUses(uses, kind, name).map(({ user }) => user);
    if (before === undefined) return users.map((user) => `${user} names ${name}, which is missing until this import.`);
    if (before > version) return [];
    const also = users.length > 0 ? `, also for ${users.join(', ')}` : '';
    return [
      `The ${kind.slice(0, -1)} ${name} changes from version ${before} to version ${version}${also}.`,
      ...(kind === 'verifiers' ? breakages(uses, name, content as WrittenVerifier) : []),
    ];
  }
}
