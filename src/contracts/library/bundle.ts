import { Type } from 'typebox';
import {
  InvalidContract,
  PRESET_NAME,
  readContract,
  readVerifier,
  under,
  type WrittenContract,
  type WrittenVerifier,
} from '../contract.js';
import { schemaFaults, throwFirst } from '../faults.js';
import { Conflict } from '../verification/verdicts.js';
import { type Preset, PRESET_KINDS, type PresetKind, type Presets, verifierNamedBy } from './presets.js';

export const FORMAT = 'oz-runtime-library';
export const FORMAT_VERSION = 1;
export const BUNDLE_LIMITS = { versions: 2000, bytes: 8 * 2 ** 20 };

export interface Entry<Content = unknown> {
  name: string;
  version: number;
  content: Content;
}

export interface Bundle {
  format: typeof FORMAT;
  format_version: number;
  contracts: Entry<WrittenContract>[];
  verifiers: Entry<WrittenVerifier>[];
}

/** References, by kind. */
export type Choice = Partial<Record<PresetKind, string[]>>;

const CLOSED = { additionalProperties: false };
const Entries = (content: string): ReturnType<typeof Type.Optional> =>
  Type.Optional(
    Type.Array(
      Type.Object(
        {
          name: Type.String({ pattern: `^${PRESET_NAME}$` }),
          version: Type.Integer({ minimum: 1, maximum: 1_000_000 }),
          content: Type.Unknown({ description: content }),
        },
        CLOSED,
      ),
    ),
  );

export const BundleSchema = Type.Object(
  {
    format: Type.Enum([FORMAT]),
    format_version: Type.Integer({ minimum: 1, maximum: FORMAT_VERSION }),
    contracts: Entries('A `Contract`. A verifier that it names is in the bundle.'),
    verifiers: Entries('A `Verifier`.'),
  },
  { ...CLOSED, description: `Presets, to carry elsewhere: at most ${BUNDLE_LIMITS.versions} versions and 8 MiB.` },
);

/**
 * The entry that a contract's reference stands for. A bare name means the newest version that has the checks which
 * the criteria name, since an old contract can predate the removal of one.
 */
export function verifierFor({ verifiers }: Bundle, contract: WrittenContract): Entry<WrittenVerifier> | undefined {
  const reference = verifierNamedBy(contract);
  if (!reference) return undefined;
  const named = verifiers
    .filter(({ name, version }) => name === reference.name && version === (reference.version ?? version))
    .sort((a, b) => b.version - a.version);
  const proves = ({ content: { checks } }: Entry<WrittenVerifier>): boolean =>
    (contract.criteria ?? []).every(({ check }) => check === undefined || checks.some(({ id }) => id === check));
  return named.find(proves) ?? named[0];
}

function checkHeading(value: unknown): void {
  const { format, format_version, contracts, verifiers } = (value ?? {}) as Record<string, unknown>;
  if (format !== FORMAT) throw new InvalidContract('format', `must be "${FORMAT}": this is not an exported library`);
  if (typeof format_version === 'number' && format_version > FORMAT_VERSION) {
    const advice = `this one reads up to ${FORMAT_VERSION}, so upgrade it to import the bundle`;
    throw new InvalidContract('format_version', `is that of a newer oz-runtime; ${advice}`);
  }
  if ([contracts, verifiers].flat().filter(Boolean).length > BUNDLE_LIMITS.versions)
    throw new InvalidContract('', `is over the limit of ${BUNDLE_LIMITS.versions} versions for a bundle`);
}

/** Checks a whole bundle. It must stand alone, so that no reference in it can mean other commands elsewhere. */
export function readBundle(value: unknown): Bundle {
  checkHeading(value);
  throwFirst(schemaFaults(BundleSchema, value));
  const { contracts = [], verifiers = [] } = value as Partial<Bundle>;
  const bundle: Bundle = { format: FORMAT, format_version: FORMAT_VERSION, contracts, verifiers };
  for (const kind of PRESET_KINDS) {
    const seen = new Set<string>();
    for (const [index, { name, version }] of bundle[kind].entries()) {
      if (seen.add(`${name}@${version}`).size <= index)
        throw new InvalidContract(`${kind}[${index}]`, 'has the name and version of an earlier one');
    }
  }
  verifiers.forEach(({ content }, index) => under(`verifiers[${index}].content`, () => readVerifier(content)));
  for (const [index, { content }] of contracts.entries()) {
    const checksOnly = (): WrittenVerifier => {
      const found = verifierFor(bundle, content);
      if (!found) throw new InvalidContract('', 'names a verifier or a version that is not in the bundle');
      // Its commands were checked above, and could be long.
      return { checks: found.content.checks.map(({ id }) => ({ id, command: ':' })) };
    };
    under(`contracts[${index}].content`, () => readContract(content, checksOnly));
  }
  return bundle;
}

function chosen(presets: Presets, choice: Choice): Preset[] {
  return PRESET_KINDS.flatMap((kind) =>
    (choice[kind] ?? []).flatMap((reference, index) =>
      under(`${kind}[${index}]`, () => {
        const preset = presets.named(kind, reference);
        if (kind === 'verifiers') return [preset];
        presets.readContract(preset.content);
        const { verifier } = preset.content as WrittenContract;
        return typeof verifier === 'string' ? [preset, presets.named('verifiers', verifier)] : [preset];
      }),
    ),
  );
}

/** Every version of everything, or the chosen versions with the verifiers that they name. It never says who saved them. */
export function exportBundle(presets: Presets, choice: Choice): Bundle {
  const whole = PRESET_KINDS.every((kind) => !choice[kind]);
  const found = whole ? presets.select('ORDER BY name, version') : chosen(presets, choice);
  const entries = <Content>(wanted: PresetKind): Entry<Content>[] => [
    ...new Map(
      found
        .filter(({ kind }) => kind === wanted)
        .map(({ name, version, content }) => [`${name}@${version}`, { name, version, content: content as Content }]),
    ).values(),
  ];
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
