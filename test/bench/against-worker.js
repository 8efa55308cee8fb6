import { newImages, payloadFor, published } from './inputs.js';
import { scaled } from './measure.js';
import { Sides } from './sides.js';
import { slowRegistry } from './slow-registry.js';

const STARTS = { rounds: scaled(15, 1), warmUp: scaled(3, 1) };
const BURSTS = { count: scaled(40, 4), rounds: scaled(3, 1), warmUp: 0 };

/** Gives `compare` new sides, and a function that makes payloads for empty runs of these images. */
async function withEmptyRuns(images, compare) {
  const sides = await Sides.start();
  try {
    return await compare(sides, () => payloadFor(sides.warp, images));
  } finally {
    await sides.close();
  }
}

export async function start(record) {
  const images = await published(await newImages());
  record({
    ...(await withEmptyRuns(images, (sides, newPayload) => sides.starts(newPayload, STARTS))),
    what: "Dispatch to the agent's first request, through `dispatch.sh`",
    unit: ' ms',
    must: 6,
    headline: "Dispatch to the agent's first request",
  });
}

export async function distantRegistry(record) {
  const registry = await slowRegistry(100);
  const images = await published(await newImages(2), registry.host);
  record({
    ...(await withEmptyRuns(images, (sides, newPayload) => sides.starts(newPayload, STARTS))),
    what: "Dispatch to the agent's first request, with three images in a registry 100 ms away",
    unit: ' ms',
    must: 5,
    headline: 'The same with a registry 100 ms away',
  });
  registry.close();
}

export async function burst(record) {
  const images = await published(await newImages());
  const rates = await withEmptyRuns(images, async (sides, newPayload) => {
    await sides.starts(newPayload, { rounds: 1, warmUp: 1 });
    return sides.bursts(newPayload, BURSTS);
  });
  record({
    ...rates,
    what: `Empty runs a second, in a burst of ${BURSTS.count}`,
    unit: '/s',
    higherIsBetter: true,
    must: 1,
    headline: 'Empty runs a second',
  });
}
