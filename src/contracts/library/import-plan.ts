import { digestOf, type WrittenContract } from '../contract.js';
import { type Bundle, type Entry, verifierFor } from './bundle.js';
import { type PresetKind, verifierNamedBy } from './presets.js';

/** Where one of a bundle's versions goes, or already is. */
export interface Placement extends Entry {
  kind: PresetKind;
  /** As the bundle has it. */
  from: Entry;
  added: boolean;
}

/** The digest of each version of one name. */
type Shelf = Map<number, string>;

interface Incoming {
  from: Entry;
  /** With any reference made to mean the same commands here. */
  content: unknown;
  /** Its digest, and then those under which an earlier import may have left it. */
  digests: [string, ...string[]];
}

const newestOf = (shelf: Shelf): number => [...shelf.keys()].reduce((a, b) => Math.max(a, b), 0);

function heldAs(shelf: Shelf, { from, digests }: Incoming): number | undefined {
  if (digests.includes(shelf.get(from.version) ?? '')) return from.version;
  return [...shelf].findLast(([, digest]) => digests.includes(digest))?.[0];
}

/** Whether both have one history: they share a version, and differ in none. */
function related(shelf: Shelf, lineage: Incoming[]): boolean {
  const common = lineage.filter(({ from }) => shelf.has(from.version));
  return common.length > 0 && common.every((one) => heldAs(shelf, one) === one.from.version);
}

/** Where each version is or can go with no change to what the name means, or nothing if one cannot. */
function quietly(shelf: Shelf, lineage: Incoming[]): number[] | undefined {
  if (shelf.size === 0) return lineage.map(({ from }) => from.version);
  const below = related(shelf, lineage) ? newestOf(shelf) : 0;
  const numbers = lineage.map((one) => heldAs(shelf, one) ?? (one.from.version < below ? one.from.version : undefined));
  return numbers.every((number) => number !== undefined) ? numbers : undefined;
}

/** Where each version goes if the bundle's newest is to become the latest here. */
function onTop(shelf: Shelf, lineage: Incoming[]): number[] {
  const before = newestOf(shelf);
  const kin = related(shelf, lineage);
  let top = before;
  return lineage.map((one, index) => {
    const { version } = one.from;
    if (kin) return version;
    const buried = index === lineage.length - 1 && top > before;
    return (buried ? undefined : heldAs(shelf, one)) ?? (top = Math.max(top + 1, version));
  });
}

function* namesFor(name: string, taken: Set<string>): Generator<string, never> {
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
export function planImport(
  bundle: Bundle,
  versionsOf: (kind: PresetKind, name: string) => Entry[],
  update: boolean,
): Placement[] {
  const shelves = new Map<string, Shelf>();
  const shelved = (kind: PresetKind, name: string): Shelf => {
    const shelf =
      shelves.get(`${kind}/${name}`) ??
      new Map(versionsOf(kind, name).map(({ version, content }) => [version, meaning(content)]));
    shelves.set(`${kind}/${name}`, shelf);
    return shelf;
  };

  /** A digest in which a pinned verifier counts by its checks, since its number can differ between libraries. */
  function meaning(content: unknown): string {
    const named = verifierNamedBy(content);
    if (!named) return digestOf(content);
    const checks = named.version && shelved('verifiers', named.name).get(named.version);
    return digestOf({ ...(content as object), verifier: [named.name, checks] });
  }

  function placeLineage(kind: PresetKind, names: Generator<string, never>, lineage: Incoming[]): Placement[] {
    for (;;) {
      const name = names.next().value;
      const shelf = shelved(kind, name);
      const numbers = quietly(shelf, lineage) ?? (update ? onTop(shelf, lineage) : undefined);
      if (!numbers) continue;
      return lineage.map(({ from, content, digests }, index) => {
        const version = numbers[index] as number;
        const added = !shelf.has(version);
        if (added) shelf.set(version, digests[0]);
        return { kind, name, version, content, from, added };
      });
    }
  }

  function place(kind: PresetKind, incoming: Incoming[]): Placement[] {
    const taken = new Set(incoming.map(({ from }) => from.name));
    const ordered = incoming.toSorted((a, b) => a.from.version - b.from.version);
    return [...taken].sort().flatMap((name) =>
      placeLineage(
        kind,
        namesFor(name, taken),
        ordered.filter(({ from }) => from.name === name),
      ),
    );
  }

  const asItIs = (from: Entry): Incoming => ({ from, content: from.content, digests: [meaning(from.content)] });
  const verifiers = place('verifiers', bundle.verifiers.map(asItIs));

  function redirected(from: Entry<WrittenContract>): Incoming {
    const written = verifierNamedBy(from.content);
    const meant = verifierFor(bundle, from.content);
    const placed = verifiers.find((one) => one.from === meant);
    if (!written || !placed) return asItIs(from);
    const naming = (version?: number): WrittenContract =>
      placed.name === written.name && version === written.version
        ? from.content
        : { ...from.content, verifier: version ? `${placed.name}@${version}` : placed.name };
    const pinned = naming(placed.version);
    if (written.version !== undefined) return { from, content: pinned, digests: [meaning(pinned)] };
    // A bare name stays bare only if it means the same checks here.
    const shelf = shelved('verifiers', placed.name);
    const content = shelf.get(newestOf(shelf)) === shelf.get(placed.version) ? naming() : pinned;
    return { from, content, digests: [meaning(content), meaning(naming()), meaning(pinned)] };
  }

  return [...place('contracts', bundle.contracts.map(redirected)), ...verifiers];
}
