import { docker } from '#src/demo/images.js';
import { Harness } from '../support/harness.js';
import { newImages, payloadFor } from './inputs.js';
import { quiet, scaled, send, timed } from './measure.js';
import { startNomad } from './nomad.js';

const RUNS = scaled(80, 4);
const AT_ONCE = 8;

/** Both sides are sent their runs over HTTP, and neither asks a registry. */
export async function nomad(record) {
  const theirs = await startNomad();
  if (!theirs) return;
  const h = await Harness.start(undefined, { standbys: 2, max_runs: AT_ONCE });
  const images = await newImages();
  const rate = async (count, { dispatchUrl, bodyOf }) => {
    const payloads = Array.from({ length: count }, () => payloadFor(h.warp, images));
    await quiet();
    const elapsed = await timed(async () => {
      await Promise.all(payloads.map((payload) => send(dispatchUrl, bodyOf(payload))));
      for (const { id } of payloads) await h.warp.until('report-shutdown', id, 1, 300_000);
    });
    return (count / elapsed) * 1000;
  };
  const ours = { dispatchUrl: `${h.url}/oz/dispatch`, bodyOf: ({ body }) => body };
  await rate(1, ours);

  // Nomad would pull a `latest` tag every time.
  const image = `${images.image}:bench`;
  await docker('tag', images.image, image);
  const [agentVolume] = await h.objects('volume', 'sidecar');
  await theirs.register({ image, agentVolume, warpUrl: h.warp.url, concurrency: AT_ONCE });
  await rate(1, theirs);
  record({
    what: `Empty runs a second, in a burst of ${RUNS}, ${AT_ONCE} at a time`,
    unit: '/s',
    ours: await rate(RUNS, ours),
    against: 'Nomad',
    theirs: await rate(RUNS, theirs),
    higherIsBetter: true,
    must: 2.5,
  });
  await quiet();
  await theirs.close();
  await h.close();
}
