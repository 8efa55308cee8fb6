import { digestOf, type WrittenContract } from '../contract.js';
import { type Bundle, type BundleEntry, verifierFor } from './bundle.js';
import { type PresetKind, verifierNamedBy } from './presets.js';
import { mapInSlices } from './slices.js';

/** The name and version under which an entry of a bundle is imported, or is already in the library. */
export interface Placement extends BundleEntry {
  kind: PresetKind;
  from: BundleEntry;
  added: boolean;
}

/** The digest of each version that the library has under one name. */
type Versions = Map<number, string>;

/** An entry of a bundle that has yet to be placed. */
interface Incoming {
  from: BundleEntry;
  /** The content, with any reference to a verifier rewritten to mean the same commands in this library. */
  content: unknown;
  /** The content's digest, followed by those of the other forms in which an earlier import may have saved it. */
  digests: [string, ...string[]];
}

const latestOf = (local: Versions): number => [...local.keys()].reduce((a, b) => Math.max(a, b), 0);

const hasSameVersion = (local: Versions, { from, digests }: Incoming): boolean =>
  digests.includes(local.get(from.version) ?? '');

/** Finds a local version with the same content as each incoming one: that of the same number, or else the newest. */
function matchingVersions(local: Versions, history: Incoming[]): (number | undefined)[] {
  const byDigest = new Map([...local].sort(([a], [b]) => a - b).map(([version, digest]) => [digest, version]));
  return history.map((one) => {
    if (hasSameVersion(local, one)) return one.from.version;
    const versions = one.digests.flatMap((digest) => byDigest.get(digest) ?? []);
    return versions.length > 0 ? Math.max(...versions) : undefined;
  });
}

/** True if both sides have a version number in common, and agree on the content of all that they have in common. */
function sharesHistory(local: Versions, history: Incoming[]): boolean {
  const common = history.filter(({ from }) => local.has(from.version));
  return common.length > 0 && common.every((one) => hasSameVersion(local, one));
}

/** Numbers the incoming versions so that the local latest stays the latest, or returns undefined if it cannot. */
function numberKeepingLatest(local: Versions, history: Incoming[]): number[] | undefined {
  if (local.size === 0) return history.map(({ from }) => from.version);
  const fillsGapsBelow = sharesHistory(local, history) ? latestOf(local) : 0;
  const matching = matchingVersions(local, history);
  const numbers = history.map(
    ({ from }, index) => matching[index] ?? (from.version < fillsGapsBelow ? from.version : undefined),
  );
  return numbers.every((number) => number !== undefined) ? numbers : undefined;
}

/** Numbers the incoming versions so that the bundle's newest becomes the latest. */
function numberAsLatest(local: Versions, history: Incoming[]): number[] {
  if (sharesHistory(local, history)) return history.map(({ from }) => from.version);
  const latest = latestOf(local);
  let highest = latest;
  const matching = matchingVersions(local, history);
  return history.map((one, index) => {
    const existing = matching[index];
    // The newest is added again if an older one has just been numbered above its local copy.
    const overtaken = one === history.at(-1) && highest > latest;
    if (existing !== undefined && !overtaken) return existing;
    highest = Math.max(highest + 1, one.from.version);
    return highest;
  });
}

function* candidateNames(name: string, taken: Set<string>): Generator<string, never> {
  yield name;
  for (let count = 1; ; count++) {
    const suffix = count > 1 ? `-imported-${count}` : '-imported';
    const other = name.slice(0, 64 - suffix.length) + suffix;
    if (!taken.has(other)) yield other;
  }
}

/**
 * Decides where a bundle's versions go, and writes nothing. A preset that would change what a name here means comes
 * in under another name, or with `update` as the name's next versions. No version that is here is ever touched.
 */
export async function planImport(
  bundle: Bundle,
  versionsOf: (kind: PresetKind, name: string) => BundleEntry[],
  update: boolean,
): Promise<Placement[]> {
  // This holds the library as it will be, with the placements so far.
  const library = new Map<string, Versions>();
  function localVersions(kind: PresetKind, name: string): Versions {
    const local =
      library.get(`${kind}/${name}`) ??
      new Map(versionsOf(kind, name).map(({ version, content }) => [version, contentDigest(content)]));
    library.set(`${kind}/${name}`, local);
    return local;
  }

  /** A digest in which a pinned verifier counts by its checks, since its number can differ between libraries. */
  function contentDigest(content: unknown): string {
    const named = verifierNamedBy(content);
    if (!named) return digestOf(content);
    const checks = named.version && localVersions('verifiers', named.name).get(named.version);
    return digestOf({ ...(content as object), verifier: [named.name, checks] });
  }

  function placeHistory(kind: PresetKind, names: Generator<string, never>, history: Incoming[]): Placement[] {
    for (;;) {
      const name = names.next().value;
      const local = localVersions(kind, name);
      const numbers = numberKeepingLatest(local, history) ?? (update ? numberAsLatest(local, history) : undefined);
      if (!numbers) continue;
      return history.map(({ from, content, digests }, index) => {
        const version = numbers[index] as number;
        const added = !local.has(version);
        if (added) local.set(version, digests[0]);
        return { kind, name, version, content, from, added };
      });
    }
  }

  async function place(kind: PresetKind, incoming: Incoming[]): Promise<Placement[]> {
    const taken = new Set(incoming.map(({ from }) => from.name));
    const ordered = incoming.toSorted((a, b) => a.from.version - b.from.version);
    const histories = await mapInSlices([...taken].sort(), (name) => {
      const history = ordered.filter(({ from }) => from.name === name);
      return placeHistory(kind, candidateNames(name, taken), history);
    });
    return histories.flat();
  }

  const unchanged = (from: BundleEntry): Incoming => ({
    from,
    content: from.content,
    digests: [contentDigest(from.content)],
  });
  const verifiers = await place('verifiers', await mapInSlices(bundle.verifiers, unchanged));

  function withVerifierRenamed(from: BundleEntry<WrittenContract>): Incoming {
    const written = verifierNamedBy(from.content);
    const verifier = verifierFor(bundle, from.content);
    const placed = verifiers.find((one) => one.from === verifier);
    if (!written || !placed) return unchanged(from);
    const referringTo = (version?: number): WrittenContract =>
      placed.name === written.name && version === written.version
        ? from.content
        : { ...from.content, verifier: version ? `${placed.name}@${version}` : placed.name };
    const pinned = referringTo(placed.version);
    if (written.version !== undefined) return { from, content: pinned, digests: [contentDigest(pinned)] };
    // A bare name stays bare only if it means the same checks here.
    const local = localVersions('verifiers', placed.name);
    const content = local.get(latestOf(local)) === local.get(placed.version) ? referringTo() : pinned;
    return { from, content, digests: [contentDigest(content), contentDigest(referringTo()), contentDigest(pinned)] };
  }

  const contracts = await place('contracts', await mapInSlices(bundle.contracts, withVerifierRenamed));
  return [...contracts, ...verifiers];
}
