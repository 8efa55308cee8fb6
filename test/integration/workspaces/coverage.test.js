import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import { archiveOf } from '#src/workspaces/checkpoints/archive.js';
import { eventually } from '../../support/eventually.js';
import { describe, LocalWorkspace } from '../../support/local-workspace.js';

const reasons = (list) => Object.fromEntries(list.map(({ path, why }) => [path, why]));

for (const image of ['dash and coreutils', 'dash with no find', 'busybox']) {
  await t.test(`a restore leaves alone what either checkpoint does not cover, with ${image}`, async (t) => {
    const w = new LocalWorkspace(t, image, { checkpoint_file_limit: 100 });
    w.sh(`mkdir node_modules shut; echo 1 | tee node_modules/a shut/a private grows; seq 99 >large; mkfifo pipe
      chmod 0 shut private`);
    const checkpoint = await w.take();
    t.strictSame(reasons(checkpoint.summary.omissions), {
      large: 'too_large',
      node_modules: 'excluded',
      pipe: 'special',
      private: 'unreadable',
      shut: 'unreadable',
    });

    w.sh(`chmod 700 shut private; echo 2 | tee large node_modules/b; seq 99 >grows
      mkdir -p new/node_modules; touch new/node_modules/c new/made`);
    const expected = describe(w.path);
    delete expected['./new/made'];
    const { left, uncovered } = await w.restore(checkpoint);
    t.strictSame(describe(w.path), expected);
    t.strictSame(reasons(left), { grows: 'too_large', large: 'too_large', 'new/node_modules': 'excluded' });
    t.strictSame(reasons(uncovered), {
      node_modules: 'excluded',
      pipe: 'special',
      private: 'unreadable',
      shut: 'unreadable',
    });
  });

  await t.test(`a restore names what the checkpoint left out and is gone, with ${image}`, async (t) => {
    const w = new LocalWorkspace(t, image, { checkpoint_file_limit: 100 });
    w.sh('mkdir -p web/node_modules node_modules; touch web/a node_modules/a; seq 99 >large');
    const checkpoint = await w.take();
    w.sh('rm -r web large node_modules/a');
    const restored = await w.restore(checkpoint);
    t.hasStrict(restored, { written: 2, left_count: 2, missing_count: 2, uncovered_count: 1 });
    t.strictSame(reasons(restored.left.filter(({ missing }) => missing)), {
      large: 'too_large',
      'web/node_modules': 'excluded',
    });
    t.strictSame(reasons(restored.uncovered), { node_modules: 'excluded' }, 'an emptied folder is named too');
  });

  await t.test(`files come back from behind modes that shut their owner out, with ${image}`, async (t) => {
    const w = new LocalWorkspace(t, image);
    w.sh('mkdir -p a/b; echo 1 | tee a/b/c d');
    const [before, checkpoint] = [describe(w.path), await w.take()];
    w.sh('echo 2 | tee a/b/c a/b/new; chmod 0 a/b/c a/b a d; chmod 555 .');
    t.strictSame((await w.restore(checkpoint)).left, []);
    t.strictSame(describe(w.path), before);
  });

  await t.test(`a folder that becomes a link in mid-restore leads nothing outside, with ${image}`, async (t) => {
    const w = new LocalWorkspace(t, image);
    w.sh('mkdir -p a/b/old; echo 1 >a/b/file; ln -s file a/b/link; chmod 555 a/b');
    const checkpoint = await w.take();
    w.sh('chmod 755 a/b; rm -r a/b/*; mkdir a/b/made; echo 2 | tee a/b/file a/b/new; cp -a a/b ../outside');
    const outside = describe(w.outside);
    w.onTaken = () => w.sh('rm -r a; ln -s ../outside a');
    const { left } = await w.restore(checkpoint);
    t.strictSame(describe(w.outside), outside);
    t.hasStrict(reasons(left), { 'a/b': 'failed', 'a/b/file': 'failed', 'a/b/new': 'failed', 'a/b/old': 'failed' });
  });
}

await t.test("a repository's history comes back with its files", async (t) => {
  const w = new LocalWorkspace(t);
  const git = 'git -c safe.directory="*" -c user.name=Test -c user.email=test@example.com';
  w.sh(`${git} init -q; for n in 1 2; do echo $n >a; ${git} add a; ${git} commit -qm $n; done; echo 3 >a`);
  const checkpoint = await w.take();
  w.sh(`${git} reset -q --hard HEAD~; ${git} reflog expire --expire=now --all; ${git} gc -q --prune=now`);
  await w.restore(checkpoint);
  t.equal(w.sh(`${git} fsck --no-progress; ${git} log --format=%s; ${git} status --short`), '2\n1\n M a\n');
});

await t.test('after the first checkpoint, only what changed is read and stored', async (t) => {
  const w = new LocalWorkspace(t);
  w.sh('head -c 3000000 /dev/urandom >large; echo one >small');
  const first = await w.take();
  t.ok(w.received > 3e6);
  // A file is read again for as long as a write could have left its time unchanged.
  await eventually('the large file is no longer read', async () => (await w.take('risk')) && w.received < 2000);
  t.strictSame(w.store.of(w.key).length, 1, 'an unchanged workspace needs no new checkpoint');

  w.sh('touch -r small ../time; echo two >small; touch -r ../time small');
  const { summary } = await w.take('risk');
  t.strictSame(summary.changes, [{ path: 'small', change: 'modified' }], 'whatever its size and mtime say');
  t.ok(w.received < 2000 && summary.stored_bytes < 2000);
  w.sh('mv large moved');
  t.ok((await w.take()).summary.stored_bytes < 2000);
  t.hasStrict(await w.restore(first), { written: 2, removed: 1 });
});

await t.test('a listing with a hole in it is no checkpoint', async (t) => {
  const w = new LocalWorkspace(t);
  rmSync(join(w.bin, 'find'));
  const broken = `#!/bin/sh\nshift 2; /usr/bin/find . "$@"; echo "find: './a': Input/output error" >&2; exit 1\n`;
  writeFileSync(join(w.bin, 'find'), broken, { mode: 0o755 });
  await t.rejects(w.take(), /could not be listed in full: Input\/output error/);
});

await t.test('the archive unpacks to the same tree, and can be given up half way', async (t) => {
  const w = new LocalWorkspace(t);
  w.sh(`mkdir -p ro/in ro.x empty ${'long/'.repeat(60)}; head -c 600000 /dev/urandom >ro/in/café; : >'-a b'
    chmod 444 ro/in/café; chmod 555 ro`);
  symlinkSync('new\nline', join(w.path, 'new\nlink'));
  const [checkpoint, unpacked] = [await w.take(), join(w.folder, 'unpacked')];
  mkdirSync(unpacked);
  execFileSync('tar', ['-xpC', unpacked], { input: await buffer(archiveOf(w.store, checkpoint)) });
  t.strictSame(describe(unpacked), describe(w.path));

  for (const wanted of [1, 5000, 300_000]) {
    let read = 0;
    for await (const { length } of archiveOf(w.store, checkpoint)) if ((read += length) >= wanted) break;
  }
  writeFileSync(Buffer.from(`${w.path}/bad\xff`, 'latin1'), '');
  const input = await buffer(archiveOf(w.store, await w.take()));
  t.match(execFileSync('tar', ['-t'], { input, encoding: 'utf8' }), /^bad%FF$/m);
});
