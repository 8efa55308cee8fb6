import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { docker } from '#src/demo/images.js';
import { Harness } from '../support/harness.js';
import { cpuOf, interleave, median, memoryOf, open, peer, quiet, scaled, send, timed } from './measure.js';

const BYTES = scaled(1e9, 1e7);
const READERS = 200;
const lineOf = (length) => 'Compiling the billing service and checking it. '.repeat(length).slice(0, length - 1);

export async function flood(record) {
  const h = await Harness.start(undefined);
  const { pid } = h.server.child;
  await h.run({ script: 'seq 1000' });
  for (const length of [100, 2000]) {
    const script = `yes '${lineOf(length)}' | head -c ${BYTES}`;
    await quiet();
    const before = memoryOf(pid);
    let [peak, slowest, run] = [before, 0];
    const id = await h.started({ script });
    const ours = await timed(async () => {
      while (run?.state !== 'finished') {
        slowest = Math.max(slowest, await timed(async () => (run = await h.show(id))));
        peak = Math.max(peak, memoryOf(pid));
        await sleep(50);
      }
    });

    // The same printing, under the same log driver, with `docker logs` following it.
    await quiet();
    const driver = [
      '--log-driver',
      'local',
      '--log-opt',
      'max-size=128m',
      '--log-opt',
      'max-file=4',
      '--log-opt',
      'compress=false',
    ];
    const name = await docker('run', '-d', ...driver, h.images.image, 'sh', '-c', script);
    // On Docker 20.10 it can give up at a rotation, before the container has ended.
    const following = once(spawn('docker', ['logs', '-f', name], { stdio: 'ignore' }), 'exit');
    const theirs = await timed(() => Promise.all([following, docker('wait', name)]));
    await docker('rm', name);

    const what = `One agent prints ${BYTES / 1e9} GB in lines of ${length} bytes`;
    record({
      what,
      unit: ' MB/s',
      ours: BYTES / 1000 / ours,
      against: '`docker logs -f`',
      theirs: BYTES / 1000 / theirs,
      higherIsBetter: true,
      must: 0.5,
    });
    record({
      what: 'The share of its middle that the engine rotated away before it was read',
      unit: '%',
      ours: Math.max(100 - (run.log_bytes / BYTES) * 100, 0),
    });
    record({ what: "The growth of the server's memory meanwhile", unit: ' MB', ours: peak - before, limit: 64 });
    record({ what: 'The slowest status read meanwhile', unit: ' ms', ours: slowest, limit: 250 });
  }
  await h.close();
}

/** The server's CPU time, from the moment that all readers are connected until each has had all the bytes. */
async function cpuToServe(pid, url, print, expected) {
  const streams = await Promise.all(Array.from({ length: READERS }, () => open(url)));
  await quiet();
  const before = cpuOf(pid);
  const count = async (stream) => {
    let bytes = 0;
    await once(
      stream.on('data', (chunk) => (bytes += chunk.length)),
      'end',
    );
    if (bytes !== expected) throw new Error(`A reader got ${bytes} bytes of ${expected}.`);
  };
  await Promise.all([print(), ...streams.map(count)]);
  return cpuOf(pid) - before;
}

export async function readers(record) {
  const [h, bare] = [await Harness.start(undefined), await peer('bare.js')];
  for (const [name, lines] of [
    ['a line', 1],
    ['50 kB', 500],
  ]) {
    const [times, pause] = [scaled(100, 5), 50];
    const text = `${lineOf(100)}\n`.repeat(lines);
    const script = `yes '${lineOf(100)}' | head -n ${lines} >/tmp/text; mkfifo /tmp/go; read -r _ </tmp/go; for _ in $(seq ${times}); do cat /tmp/text; usleep ${pause}000; done`;
    const ours = async () => {
      const { run_id, sandbox } = await h.inState(await h.started({ script }), 'running');
      const print = () => docker('exec', sandbox, 'sh', '-c', 'echo >/tmp/go');
      return cpuToServe(h.server.child.pid, `${h.url}/v1/runs/${run_id}/logs?follow=true`, print, text.length * times);
    };
    const theirs = () =>
      cpuToServe(
        bare.pid,
        `${bare.url}/follow`,
        () => send(`${bare.url}/print`, JSON.stringify({ text, times, pause })),
        text.length * times,
      );
    const results = await interleave({ ours, theirs }, scaled(3, 1), 0);
    record({
      what: `CPU for ${READERS} readers of a log that grows by ${name} every ${pause} ms`,
      unit: ' ms',
      ours: median(results.ours),
      against: 'bare Fastify',
      theirs: median(results.theirs),
      must: 0.5,
    });
  }
  await Promise.all([h.close(), bare.close()]);
}
