import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { docker } from '#src/demo/images.js';
import { Harness } from '../support/harness.js';
import { imagesFor, namesOf, newImages, payloadFor, SIZES } from './inputs.js';
import { interleave, median, peer, quiet, send, timed } from './measure.js';

const THREE_IMAGES = { ...SIZES.small, sidecars: [5, 5] };
/** The agent outlives the making of a new standby, as a real one does, and says when it ends. */
const LASTING = 'sleep 1; post stand-in/signal end';

/** Dispatches one run on a quiet machine, and gives the times to its first request and from its end to its report. */
export async function sampleRun(url, warp, size, images, script, last = 'report-shutdown') {
  const { id, body } = payloadFor(warp, size, images, script);
  await quiet();
  const sent = performance.now();
  await send(`${url}/oz/dispatch`, body);
  const reported = await warp.until(last, id, 1, 600_000);
  const at = (kind) => warp.received(kind, id)[0]?.at;
  return { start: at('started') - sent, report: reported.at - at('signal') };
}

const medianOf = (results, key = 'start') => median(results.map((result) => result[key]));
const closeAll = (servers) => Promise.all(Object.values(servers).map((server) => server.close()));

/** Plain, on a bridge like the runtime's. */
export async function isolatedPlain(options) {
  const network = 'bench-isolated';
  await docker('network', 'create', '-o', 'com.docker.network.bridge.enable_icc=false', network);
  const plain = await peer('plain.js', { ...options, network });
  return {
    ...plain,
    close: () => plain.close().then(() => docker('network', 'rm', network)),
  };
}

export async function start(record) {
  const servers = {
    warm: await Harness.start(undefined, { standbys: 2 }),
    cold: await Harness.start(undefined),
    // The runtime adds no firewall rule to a network that is not its own, and launches wait for one.
    coldOnDefault: await Harness.start(undefined, { network: 'bridge', blocked_ranges: 'none' }),
    plain: await peer('plain.js'),
    plainIsolated: await isolatedPlain(),
  };
  for (const [name, size] of Object.entries(SIZES)) {
    const images = await imagesFor(size);
    const contender = ([who, { url }]) => [
      who,
      () => sampleRun(url, servers.warm.warp, size, images, who === 'warm' || who === 'plain' ? LASTING : ''),
    ];
    const contenders = Object.fromEntries(Object.entries(servers).map(contender));
    const results = await interleave(contenders, 15, 2);
    const row = (what, ours, theirs, { key, headline, must }) =>
      record({
        what: `${what}, ${name}`,
        unit: ' ms',
        ours: medianOf(results[ours], key),
        against: 'plain',
        theirs: medianOf(results[theirs], key),
        headline: name === 'small' && headline,
        must: size.hasTargets && must,
      });
    row('Dispatch to first request, with a standby', 'warm', 'plain', {
      must: 20,
      headline: 'Start with a standby, against plain',
    });

    row('Dispatch to first request, with no standby', 'cold', 'plain', {
      must: 1 / 1.15,
      headline: 'Start with no standby, against plain',
    });
    row('The same, both on an isolated bridge', 'cold', 'plainIsolated', { must: 1 / 1.15 });
    row("The same, both on Docker's default bridge", 'coldOnDefault', 'plain', { must: 1 / 1.15 });
    row("The agent's end to its report", 'warm', 'plain', {
      key: 'report',
      must: 2,
      headline: "The agent's end to its report, against plain",
    });
  }
  await closeAll(servers);
}

/** The registry, behind 100 ms of delay for each request. `publish` moves images there, and gives their new names. */
async function slowRegistry() {
  const server = createServer((incoming, outgoing) => {
    setTimeout(() => {
      const onward = request(`http://${process.env.REGISTRY}${incoming.url}`, {
        method: incoming.method,
        headers: incoming.headers,
      });
      incoming
        .pipe(onward)
        .on('response', (response) => response.pipe(outgoing.writeHead(response.statusCode, response.headers)));
    }, 100);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const publish = async (images) => {
    for (const name of namesOf(images)) await docker('push', name);
    await docker('rmi', ...namesOf(images));
    return JSON.parse(JSON.stringify(images).replaceAll(process.env.REGISTRY, `127.0.0.1:${server.address().port}`));
  };
  return { publish, close: () => server.close() };
}

export async function registryChecks(record) {
  const servers = {
    registry: await slowRegistry(),
    ours: await Harness.start(undefined, { standbys: 2, pull_policy: 'always' }),
    plain: await peer('plain.js', { pull: true }),
  };
  const images = await servers.registry.publish(await newImages(THREE_IMAGES.sidecars));
  for (const [name, size] of Object.entries(SIZES)) {
    const contender =
      ({ url }) =>
      () =>
        sampleRun(url, servers.ours.warp, size, images);
    const { ours, plain } = await interleave({ ours: contender(servers.ours), plain: contender(servers.plain) }, 9);
    const headline = name === 'small' && 'Start with three tags checked, against plain';
    record({
      what: `Start with 3 tags checked at a registry 100 ms away, ${name}`,
      unit: ' ms',
      ours: medianOf(ours),
      against: 'plain, `always`',
      theirs: medianOf(plain),
      must: size.hasTargets && 2.5,
      headline,
    });
  }
  await closeAll(servers);
}

export async function firstSight(record) {
  const registry = await slowRegistry();
  for (const [name, size] of Object.entries(SIZES)) {
    const images = await registry.publish(await newImages([size.sidecars[0], 5]));
    const contender = (who) => async () => {
      const servers = { ours: await Harness.start(undefined), plain: await peer('plain.js') };
      const result = await sampleRun(servers[who].url, servers.ours.warp, size, images);
      await quiet();
      await closeAll(servers);
      // The engine forgets all three, so that the next sample sees them for the first time too.
      const volumes = (await docker('volume', 'ls', '-q', '--filter', 'name=plain-')).split('\n').filter(Boolean);
      await docker('rmi', ...namesOf(images));
      if (volumes.length > 0) await docker('volume', 'rm', ...volumes);
      return result;
    };
    const pulls = async () => {
      await quiet();
      const start = await timed(() => Promise.all(namesOf(images).map((image) => docker('pull', image))));
      await docker('rmi', ...namesOf(images));
      return { start };
    };
    const { ours, plain, floor } = await interleave(
      { ours: contender('ours'), plain: contender('plain'), floor: pulls },
      name === 'small' ? 5 : 3,
      0,
    );
    const headline = name === 'small' && 'Start on first sight of three images, against plain';
    record({
      what: `Start on first sight of 3 images from that registry, ${name}`,
      unit: ' ms',
      ours: medianOf(ours),
      against: 'plain',
      theirs: medianOf(plain),
      must: 1.5,
      headline,
    });
    const what = `Its floor: the engine only pulling all three at once, ${name}`;
    record({ what, unit: ' ms', ours: medianOf(floor), against: 'plain', theirs: medianOf(plain) });
  }
  registry.close();
}
