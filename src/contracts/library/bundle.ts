import { Type } from 'typebox';
import { StrictObject } from '../../config/values.js';
import { Conflict } from '../conflict.js';
import { PRESET_NAME, readContract, verifierFaults, type WrittenContract, type WrittenVerifier } from '../contract.js';
import { InvalidContract, schemaFaults, throwFirst, under } from '../faults.js';
import {
  parseReference,
  type Preset,
  PRESET_KINDS,
  type PresetKind,
  type Presets,
  verifierNamedBy,
} from './presets.js';
import { mapInSlices } from './slices.js';

const FORMAT = 'oz-runtime-library';
const FORMAT_VERSION = 1;
const BUNDLE_LIMITS = { versions: 2000, bytes: 8 * 2 ** 20 };

export interface BundleEntry<Content = unknown> {
  name: string;
  version: number;
  content: Content;
}

export interface Bundle {
  format: typeof FORMAT;
  format_version: number;
  contracts: BundleEntry<WrittenContract>[];
  verifiers: BundleEntry<WrittenVerifier>[];
}

/** The presets to export, as `name` or `name@2`. With neither list, the whole library is exported. */
export type Choice = Partial<Record<PresetKind, string[]>>;

const Name = Type.String({ pattern: `^${PRESET_NAME}$` });
const Version = Type.Integer({ minimum: 1, maximum: 1_000_000 });
const Entries = (description: string): ReturnType<typeof Type.Optional> =>
  Type.Optional(Type.Array(StrictObject({ name: Name, version: Version, content: Type.Unknown({ description }) })));

export const BundleSchema = StrictObject(
  {
    format: Type.Enum([FORMAT]),
    format_version: Type.Integer({ minimum: 1, maximum: FORMAT_VERSION }),
    contracts: Entries('A `Contract`. A verifier that it names is in the bundle.'),
    verifiers: Entries('A `Verifier`.'),
  },
  `Presets, to carry elsewhere: at most ${BUNDLE_LIMITS.versions} versions and 8 MiB.`,
);

/**
 * The entry that a contract's reference stands for. A bare name means the newest version that has the checks which
 * the criteria name, since an old contract can predate the removal of one.
 */
export function verifierFor(
  { verifiers }: Bundle,
  contract: WrittenContract,
): BundleEntry<WrittenVerifier> | undefined {
  const reference = verifierNamedBy(contract);
  if (!reference) return undefined;
  const named = verifiers
    .filter(({ name, version }) => name === reference.name && version === (reference.version ?? version))
    .sort((a, b) => b.version - a.version);
  const hasEveryCheck = ({ content: { checks } }: BundleEntry<WrittenVerifier>): boolean =>
    (contract.criteria ?? []).every(({ check }) => check === undefined || checks.some(({ id }) => id === check));
  return named.find(hasEveryCheck) ?? named[0];
}

function checkFormat(value: unknown): void {
  const { format, format_version, contracts, verifiers } = (value ?? {}) as Record<string, unknown>;
  if (format !== FORMAT) throw new InvalidContract('format', `must be "${FORMAT}": this is not an exported library`);
  if (typeof format_version === 'number' && format_version > FORMAT_VERSION) {
    const advice = `this one reads up to ${FORMAT_VERSION}, so upgrade it to import the bundle`;
    throw new InvalidContract('format_version', `is that of a newer oz-runtime; ${advice}`);
  }
  const lengthOf = (list: unknown): number => (Array.isArray(list) ? list.length : 0);
  if (lengthOf(contracts) + lengthOf(verifiers) > BUNDLE_LIMITS.versions)
    throw new InvalidContract('', `is over the limit of ${BUNDLE_LIMITS.versions} versions for a bundle`);
}

/** Validates a bundle. It must hold each verifier that it names, or that name could mean other commands here. */
export async function readBundle(value: unknown): Promise<Bundle> {
  checkFormat(value);
  throwFirst(schemaFaults(BundleSchema, value));
  const { contracts = [], verifiers = [] } = value as Partial<Bundle>;
  const bundle: Bundle = { format: FORMAT, format_version: FORMAT_VERSION, contracts, verifiers };
  for (const kind of PRESET_KINDS) {
    const seen = new Set<string>();
    for (const [index, { name, version }] of bundle[kind].entries()) {
      if (seen.has(`${name}@${version}`))
        throw new InvalidContract(`${kind}[${index}]`, 'has the name and version of an earlier one');
      seen.add(`${name}@${version}`);
    }
  }
  await mapInSlices(verifiers, ({ content }, index) =>
    under(`verifiers[${index}].content`, () => throwFirst(verifierFaults(content))),
  );
  await mapInSlices(contracts, ({ content }, index) => {
    const checksOnly = (): WrittenVerifier => {
      const found = verifierFor(bundle, content);
      if (!found) throw new InvalidContract('', 'names a verifier or a version that is not in the bundle');
      // The verifier's commands were validated above and may be long, so only its ids are passed on.
      return { checks: found.content.checks.map(({ id }) => ({ id, command: ':' })) };
    };
    under(`contracts[${index}].content`, () => readContract(content, checksOnly));
  });
  return bundle;
}

/** Looks up a preset, together with the verifier that it names, if any. */
function withVerifier(presets: Presets, kind: PresetKind, reference: string): Preset[] {
  const preset = presets.named(kind, reference);
  if (kind === 'verifiers') return [preset];
  presets.check(kind, preset.content);
  const { verifier } = preset.content as WrittenContract;
  return typeof verifier === 'string' ? [preset, presets.named('verifiers', verifier)] : [preset];
}

/** Exports the chosen versions with the verifiers that they name. A bundle never says who saved a preset. */
export function exportBundle(presets: Presets, choice: Choice): Bundle {
  const chosen = PRESET_KINDS.flatMap((kind) => {
    const seen = new Set<string>();
    return (choice[kind] ?? []).flatMap((reference, index) => {
      const { name, version } = parseReference(reference);
      if (seen.has(`${name}@${version}`)) return [];
      seen.add(`${name}@${version}`);
      return under(`${kind}[${index}]`, () => withVerifier(presets, kind, reference));
    });
  });
  const found = choice.contracts || choice.verifiers ? chosen : presets.all();
  const unique = [...new Map(found.map((one) => [`${one.kind}/${one.name}@${one.version}`, one])).values()];
  const entries = <Content>(wanted: PresetKind): BundleEntry<Content>[] =>
    unique
      .filter(({ kind }) => kind === wanted)
      .map(({ name, version, content }) => ({ name, version, content: content as Content }));
  const bundle: Bundle = {
    format: FORMAT,
    format_version: FORMAT_VERSION,
    contracts: entries('contracts'),
    verifiers: entries('verifiers'),
  };
  const { versions, bytes } = BUNDLE_LIMITS;
  if (bundle.contracts.length + bundle.verifiers.length > versions || Buffer.byteLength(JSON.stringify(bundle)) > bytes)
    throw new Conflict(`A bundle holds at most ${versions} versions and 8 MiB. Choose fewer presets.`);
  return bundle;
}
