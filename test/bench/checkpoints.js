import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import tarStream from 'tar-stream';
import { Harness } from '../support/harness.js';
import { HookedAgent } from '../support/hooked-agent.js';
import { interleave, median, memoryOf, quiet, send, timed } from './measure.js';

/** Folders of a hundred files of 16 KiB. */
const WORKSPACES = { '200 files, 3 MB': 2, '20,000 files, 330 MB': 200 };

/** One file in a hundred is binary, and no two are alike. */
async function fill(sandbox, folders) {
  const child = spawn('docker', ['exec', '-i', sandbox, 'tar', '-x'], { stdio: ['pipe', 'ignore', 'inherit'] });
  const pack = tarStream.pack();
  pack.pipe(child.stdin);
  for (let file = 0; file < folders * 100; file++) {
    const content = file % 100 === 0 ? randomBytes(16_384) : randomBytes(12_288).toString('base64');
    await new Promise((done) => pack.entry({ name: `${Math.floor(file / 100)}/${file % 100}` }, content, done));
  }
  pack.finalize();
  await once(child, 'exit');
  // Files written in the last moments are read once more by the next checkpoint.
  await sleep(3000);
}

/** Also gives the slowest answer that the server gave meanwhile, and how far its memory rose. */
async function watched(h, work) {
  const { pid } = h.server.child;
  const seen = { before: memoryOf(pid), peak: 0, slowest: 0 };
  const working = timed(work).then((took) => (seen.took = took));
  working.catch(() => (seen.took = NaN));
  while (seen.took === undefined) {
    seen.slowest = Math.max(seen.slowest, await timed(() => send(`${h.url}/healthz`)));
    seen.peak = Math.max(seen.peak, memoryOf(pid));
    await sleep(20);
  }
  await working;
  return seen;
}

export async function checkpoints(record) {
  const h = await Harness.start(undefined);
  for (const [name, folders] of Object.entries(WORKSPACES)) {
    const agent = await HookedAgent.start(h);
    const route = `${h.url}/v1/runs/${agent.id}/checkpoints`;
    const take = async () => JSON.parse(await send(route, '{}'));
    await fill(agent.sandbox, folders);

    let [first, latest, archived] = [];
    await quiet();
    const full = await watched(h, async () => (first = await take()));
    const results = await interleave(
      {
        ours: async () => {
          await agent.sh('for i in 1 2 3; do date >>1/$i; done');
          return timed(async () => (latest = await take()));
        },
        // Only read and counted, where a checkpoint is also sealed and stored.
        tar: () =>
          timed(async () => {
            const child = spawn('docker', ['exec', agent.sandbox, 'tar', '-c', '.']);
            archived = 0;
            child.stdout.on('data', ({ length }) => (archived += length));
            const [status] = await once(child, 'close');
            if (status !== 0) throw new Error('tar failed.');
          }),
      },
      5,
    );
    const restore = () => send(`${route}/${first.id}/restore`, '{}');
    const undoing = await timed(restore);
    await agent.sh('rm -rf ./*');
    const refill = await watched(h, restore);

    const tar = { against: '`tar` of the whole workspace', unit: ' ms', theirs: median(results.tar) };
    const what = `A checkpoint of 3 changed files among ${name}`;
    record({ ...tar, what, ours: median(results.ours), must: 1 });
    record({ ...tar, what: `${what}: stored`, unit: ' kB', ours: latest.stored_bytes / 1e3, theirs: archived / 1e3 });
    record({ ...tar, what: `The first checkpoint of ${name}`, ours: full.took });
    record({ what: `Restoring 3 of ${name}`, unit: ' ms', ours: undoing });
    record({ what: `Restoring all of ${name}`, unit: ' ms', ours: refill.took });
    const during = `during the first checkpoint and that restore of ${name}`;
    record({ what: `The slowest answer ${during}`, unit: ' ms', ours: Math.max(full.slowest, refill.slowest) });
    record({ what: `The rise in memory ${during}`, unit: ' MB', ours: Math.max(full.peak, refill.peak) - full.before });
    await agent.exit();
  }
  await h.close();
}
