/** Sizes can be apparent ones, so a sandbox that grows this many times more than the disk loses has sparse files. */
const SPARSE_FACTOR = 4;

export interface Measurement {
  /** The free space just before the sandboxes were measured, and just after. */
  freeBefore: number;
  freeAfter: number;
  /** The bytes that each sandbox has on the disk, by its name. */
  sizes: Record<string, number>;
  /** The free space is a later, higher reading, so it already includes the room of sandboxes that have since gone. */
  isRaised?: boolean;
}

export interface Filler {
  sandbox: string;
  bytes: number;
  /** Below this much free space, what the sandboxes were seen to write is no longer most of what has been lost. */
  holdsDownTo: number;
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

/**
 * Names the sandbox that filled the disk between two measurements. It is the largest of those that grew fast. There is
 * none if most of the space went to something else.
 */
export function findFiller(earlier: Measurement, later: Measurement): Filler | undefined {
  const changes = Object.keys({ ...earlier.sizes, ...later.sizes }).map((sandbox) => {
    const bytes = later.sizes[sandbox] ?? 0;
    const growth = bytes - (earlier.sizes[sandbox] ?? 0);
    return { sandbox, bytes, growth: earlier.isRaised ? Math.max(growth, 0) : growth };
  });
  const freed = -sum(changes.map(({ growth }) => Math.min(growth, 0)));
  const mostWritten = earlier.freeBefore - Math.min(later.freeBefore, later.freeAfter) + freed;
  const real = changes.filter(({ growth }) => growth <= mostWritten * SPARSE_FACTOR);
  const growths = real.map(({ growth }) => growth);
  const lost = earlier.freeBefore - later.freeBefore;
  if (lost <= 0 || sum(growths) < lost / 2) return undefined;

  const fastest = Math.max(...growths);
  const [largest] = real.filter(({ growth }) => growth >= fastest / 4).toSorted((a, b) => b.bytes - a.bytes);
  const holdsDownTo = earlier.freeBefore - 2 * sum(growths);
  return largest && { sandbox: largest.sandbox, bytes: largest.bytes, holdsDownTo };
}
