import { type Static, Type } from 'typebox';
import { ContractSchema, VerifierSchema, type WrittenContract } from '../../contracts/contract.js';
import { BundleSchema } from '../../contracts/library/bundle.js';
import type { ImportPlan } from '../../contracts/library/importer.js';
import { ownVerifier, type Preset, PRESET_KINDS } from '../../contracts/library/presets.js';
import type { Share } from '../../contracts/library/shares.js';
import { type PresetUse, unpinnedUses } from '../../contracts/library/uses.js';
import { commandsOf, SETUP_ID } from '../../text/terms.js';
import { Described, OneOf, Time } from './builders.js';

export const LIBRARY_SCHEMAS = [
  { ...ContractSchema, $id: 'Contract' },
  { ...VerifierSchema, $id: 'Verifier' },
  { ...BundleSchema, $id: 'Bundle' },
];

const Strings = (description: string): ReturnType<typeof Type.Array<Type.TString>> =>
  Type.Array(Type.String(), { description });

const PresetVersion = Type.Object({
  version: Type.Integer(),
  digest: Type.String(),
  saved_at: Time,
  saved_by: Type.String({ description: "The token's name." }),
});

export const PresetSummary = Type.Object({
  kind: OneOf(PRESET_KINDS),
  name: Type.String(),
  ...PresetVersion.properties,
  summary: Type.String({ description: "A contract's title, or the ids of a verifier's checks." }),
  used_by: Strings('The settings and contracts that follow its latest version.'),
});
export type PresetSummary = Static<typeof PresetSummary>;

export const PresetView = Type.Object({
  ...PresetSummary.properties,
  content: Type.Unknown({ description: 'A `Contract` or a `Verifier`, as it was written.' }),
  versions: Type.Array(PresetVersion, { description: 'Newest first.' }),
});
export type PresetView = Static<typeof PresetView>;

export const Warnings = Strings('What would stop working with this as the latest version.');

export const Validation = Described('Nothing was saved.', {
  valid: Type.Boolean(),
  faults: Type.Array(Type.Object({ field: Type.String(), message: Type.String() })),
  warnings: Warnings,
});
export type Validation = Static<typeof Validation>;

export const ImportView = Described('What the import does, with every command in the bundle.', {
  applied: Type.Boolean({ description: 'False for a preview.' }),
  plan: Type.String({ description: 'Send it back as `plan` to import exactly what was previewed.' }),
  added: Type.Integer({ description: 'How many versions are new here.' }),
  effects: Strings('Each name or setting that means something else afterwards.'),
  presets: Type.Array(
    Type.Object({
      kind: OneOf(PRESET_KINDS),
      from: Type.String({ description: 'Its name and version in the bundle.' }),
      name: Type.String(),
      version: Type.Integer(),
      added: Type.Boolean({ description: 'False if it is here already.' }),
      renamed: Type.Boolean({ description: 'Whether its own name means something else here.' }),
      verifier: Type.Optional(Type.String({ description: 'The verifier that it names here, which is listed too.' })),
      commands: Type.Array(
        Type.Object({ id: Type.String(), command: Type.String(), cwd: Type.Optional(Type.String()) }),
        {
          description: `Its checks, after any \`setup\`, which has the id \`${SETUP_ID}\`.`,
        },
      ),
      constraints: ContractSchema.properties.constraints,
      require_pushed: Type.Optional(Type.Boolean()),
    }),
  ),
});
export type ImportView = Static<typeof ImportView>;

export const ShareView = Type.Object({
  id: Type.String(),
  url: Type.String({ description: 'Whoever has it can read the bundle.' }),
  shared_at: Time,
  shared_by: Type.String(),
  contracts: Strings('The newest version of each that it holds.'),
  verifiers: Strings('Likewise.'),
});
export type ShareView = Static<typeof ShareView>;

function versionView({ version, digest, saved_at, saved_by }: Preset): Static<typeof PresetVersion> {
  return { version, digest, saved_at: new Date(saved_at).toISOString(), saved_by };
}

export function presetSummary(preset: Preset, uses: PresetUse[]): PresetSummary {
  const { kind, name, content } = preset;
  const ids = ownVerifier(kind, content).checks.map(({ id }) => id);
  const summary = kind === 'contracts' ? (content as WrittenContract).title : ids.join(', ');
  return {
    kind,
    name,
    ...versionView(preset),
    summary,
    used_by: unpinnedUses(uses, kind, name).map(({ user }) => user),
  };
}

export function presetView(preset: Preset, versions: Preset[], uses: PresetUse[]): PresetView {
  return { ...presetSummary(preset, uses), content: preset.content, versions: versions.map(versionView).reverse() };
}

export function importView({ placements, effects, digest }: ImportPlan, applied: boolean): ImportView {
  const presets = placements.map(({ kind, from, name, version, added, content }) => {
    const { verifier, constraints, require_pushed } = content as WrittenContract;
    return {
      kind,
      from: `${from.name}@${from.version}`,
      name,
      version,
      added,
      renamed: name !== from.name,
      ...(typeof verifier === 'string' && { verifier: verifier.trim().toLowerCase() }),
      commands: commandsOf(ownVerifier(kind, content)).map(({ id, command, cwd }) => ({ id, command, cwd })),
      constraints,
      require_pushed,
    };
  });
  return { applied, plan: digest, added: presets.filter(({ added }) => added).length, effects, presets };
}

export function shareView({ id, shared_at, shared_by, contents }: Share, origin: string): ShareView {
  const url = new URL(`/s/${id}`, origin).href;
  return { id, url, shared_at: new Date(shared_at).toISOString(), shared_by, ...contents };
}
