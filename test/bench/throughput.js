import { once } from 'node:events';
import { connect } from 'node:net';
import pLimit from 'p-limit';
import { docker } from '#src/demo/images.js';
import { Harness, TOKEN } from '../support/harness.js';
import { imagesFor, payloadFor, SIZES } from './inputs.js';
import { isolatedPlain, sampleRun } from './latency.js';
import { peer, quiet, send, timed } from './measure.js';
import { startNomad } from './nomad.js';

const RUNS = Number(process.env.BENCH_BURST ?? 200);
const AT_ONCE = 8;
const CONNECTIONS = 32;

async function nomadFor(h, images) {
  const nomad = await startNomad();
  const [agentVolume] = await h.objects('volume', 'sidecar');
  await nomad?.register({ image: `${images.image}:bench`, agentVolume, warpUrl: h.warp.url, concurrency: AT_ONCE });
  // Nomad would pull a `latest` tag every time.
  await docker('tag', images.image, `${images.image}:bench`);
  return nomad;
}

export async function burst(record) {
  const h = await Harness.start(undefined, { standbys: 2, max_runs: AT_ONCE });
  const plain = await peer('plain.js', { concurrency: AT_ONCE });
  const engineAlone = await isolatedPlain({ concurrency: AT_ONCE, reports: false });
  for (const [name, size] of Object.entries(SIZES)) {
    const images = await imagesFor(size);
    for (const { url } of [h, plain]) await sampleRun(url, h.warp, size, images);
    const rate = async (url, { bodyOf = ({ body }) => body, last = 'report-shutdown' } = {}) => {
      const payloads = Array.from({ length: RUNS }, () => payloadFor(h.warp, size, images));
      await quiet();
      const elapsed = await timed(async () => {
        await pLimit(CONNECTIONS).map(payloads, (payload) => send(url, bodyOf(payload)));
        for (const { id } of payloads) await h.warp.until(last, id, 1, 900_000);
      });
      return (RUNS / elapsed) * 1000;
    };
    const ours = await rate(`${h.url}/oz/dispatch`);
    const row = { what: `Whole runs a second, in a burst of ${RUNS}, ${name}`, unit: '/s', ours, higherIsBetter: true };
    const headline = (against) => name === 'small' && `Whole runs a second, against ${against}`;
    const againstPlain = { ...row, against: 'plain', theirs: await rate(`${plain.url}/oz/dispatch`) };
    record({ ...againstPlain, must: size.hasTargets && 1.6, headline: headline('plain') });
    record({
      ...againstPlain,
      what: `Its ceiling: one container for each on an isolated bridge, and no report, ${name}`,
      ours: await rate(`${engineAlone.url}/oz/dispatch`, { last: 'started' }),
    });
    // Nomad takes no payload over 16 KiB.
    const nomad = name === 'small' && (await nomadFor(h, images));
    if (!nomad) continue;
    record({
      ...row,
      against: 'Nomad',
      theirs: await rate(nomad.dispatchUrl, nomad),
      must: 2.5,
      headline: headline('Nomad'),
    });
    await quiet();
    await nomad.close();
  }
  await Promise.all([h.close(), plain.close(), engineAlone.close()]);
}

let serial = 0;

/** Posts a body over many connections for a time, each time with a new run id, and gives the 2xx answers a second. */
export async function hammer(url, { id, body }, milliseconds, most = Infinity) {
  const { port, pathname } = new URL(url);
  const head = `POST ${pathname} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${TOKEN}\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n`;
  const until = performance.now() + milliseconds;
  let [sent, answered] = [0, 0];
  const connection = async () => {
    const request = Buffer.concat([Buffer.from(head), body]);
    const idEnd = request.indexOf(id) + id.length;
    const socket = connect({ port, host: '127.0.0.1', noDelay: true });
    const next = () => {
      if (performance.now() > until || sent++ >= most) return socket.destroy();
      request.write(String(serial++).padStart(12, '0'), idEnd - 12);
      socket.write(request);
    };
    socket.on('data', (answer) => {
      if (answer.toString('latin1', 0, 5) !== 'HTTP/') return;
      if (answer.toString('latin1', 9, 11) !== '20') throw new Error(`${url} answered ${answer}`);
      answered++;
      next();
    });
    next();
    await once(socket, 'close');
  };
  const elapsed = await timed(() => Promise.all(Array.from({ length: CONNECTIONS }, connection)));
  return (answered / elapsed) * 1000;
}
