/** The bytes that each sandbox has on the disk, by its name. */
export type Sizes = ReadonlyMap<string, number>;

export interface Filler {
  sandbox: string;
  bytes: number;
}

function largest(sandboxes: Filler[]): Filler | undefined {
  return sandboxes.toSorted((a, b) => b.bytes - a.bytes)[0];
}

/**
 * Names the sandbox that is filling the disk, given two measurements and the free space that was `lost` between them.
 * It is the largest of those that are growing fast. There is none if most of the space went to something else.
 */
export function findFiller(before: Sizes, after: Sizes, lost: number): Filler | undefined {
  const sandboxes = [...after].map(([sandbox, bytes]) => ({ sandbox, bytes }));
  const growth = ({ sandbox, bytes }: Filler): number => Math.max(bytes - (before.get(sandbox) ?? 0), 0);
  const growths = sandboxes.map(growth);
  if (growths.reduce((sum, bytes) => sum + bytes, 0) < lost / 2) return undefined;
  const fastest = Math.max(...growths);
  return largest(sandboxes.filter((sandbox) => growth(sandbox) >= fastest / 4));
}

/** With no earlier measurement, as after a start, a sandbox is named only if it alone has more than `least` bytes. */
export function findFillerAtStart(sizes: Sizes, least: number): Filler | undefined {
  return largest([...sizes].map(([sandbox, bytes]) => ({ sandbox, bytes })).filter(({ bytes }) => bytes > least));
}
