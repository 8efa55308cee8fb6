import * as fc from 'fast-check';
import { FREEZERS } from './freezing.js';
import { KINDS } from './kinds.js';

/** How many of each ten SIGKILLs come with each other fault. */
const FAULTS = { none: 4, 'frozen sandbox': 3, 'engine restart': 1, 'frozen engine': 1, 'full disk': 1 };

const oneIn = (count) => fc.nat(count - 1).map((number) => number === 0);
const freezer = fc.constantFrom(...Object.keys(FREEZERS));

/** The runs and the faults that a seed stands for. Times are in milliseconds. */
export async function planOf({ seed, runs, kills }) {
  const sample = (arbitrary, numRuns) => fc.sample(fc.noBias(arbitrary), { seed, numRuns });
  // Kinds are dealt from shuffled decks, so that even a small plan has each of them.
  const deal = async (shares, count, fields) => {
    const deck = shares.flatMap(([kind, share]) => Array(share).fill(kind));
    const decks = await sample(fc.shuffledSubarray(deck, { minLength: deck.length }), Math.ceil(count / deck.length));
    const kinds = decks.flat();
    const records = await sample(fc.record(fields), count);
    return records.map((values, index) => ({ kind: kinds[index], ...values }));
  };
  const weights = Object.entries(KINDS).map(([kind, { weight }]) => [kind, weight]);
  return {
    runs: await deal(weights, runs, { delay: fc.nat(5000), pause: fc.nat(1500), hasVolumes: oneIn(5), freezer }),
    faults: await deal(Object.entries(FAULTS), kills, {
      delay: fc.nat(1500),
      length: fc.nat(6000),
      isLong: oneIn(4),
      killsMeanwhile: fc.boolean(),
      stopsWarp: oneIn(5),
      freezer,
      target: fc.constantFrom('standby', 'reporter', 'agent'),
      thaws: fc.boolean(),
    }),
  };
}
