import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { CheckpointStore } from '#src/workspaces/checkpoints/store.js';
import { Cipher } from '#src/db/cipher.js';
import { describe, LocalWorkspace } from '../../support/local-workspace.js';

const ids = (w, key = w.key) => w.store.of(key).map(({ id }) => id);
const stored = (w) => w.db.sql('SELECT total(length(sealed)) AS bytes FROM checkpoint_chunks').get().bytes;

function rewritten(w) {
  writeFileSync(join(w.path, 'file'), randomBytes(40_000));
  return w.take();
}

for (const limit of [{ checkpoints_kept: 2 }, { checkpoint_limit: 100_000 }]) {
  await t.test(`past ${Object.keys(limit)} the oldest go, but not the one being restored`, async (t) => {
    const w = new LocalWorkspace(t, undefined, limit);
    w.sh('echo shared >kept');
    await rewritten(w);
    const [second, before] = [await rewritten(w), describe(w.path)];
    await rewritten(w);
    await w.store.sweep();
    t.strictSame(ids(w), [2, 3]);
    t.ok(stored(w) < 100_000);

    w.sh('rm kept; head -c 40000 /dev/urandom >file');
    await w.restore(second);
    t.strictSame(describe(w.path), before);
    t.strictSame(ids(w), [2, 4]);
  });
}

await t.test('past the total limit, finished runs give way and unfinished ones do not', async (t) => {
  const w = new LocalWorkspace(t, undefined, { checkpoint_total_limit: 60_000 });
  const { key } = await rewritten(w);
  w.nextExecution();
  await t.rejects(rewritten(w), /checkpoint_total_limit/);
  t.strictSame(ids(w, key), [1]);
  await w.store.sweep();
  w.db.sql("UPDATE executions SET state = 'finished' WHERE key = ?").run(key);
  await rewritten(w);
  t.strictSame([ids(w, key), ids(w)], [[], [2]]);
});

await t.test('content goes with its execution, and under a lost key is not offered', async (t) => {
  const w = new LocalWorkspace(t);
  await rewritten(w);
  t.strictSame(new CheckpointStore(w.db, new Cipher('another key'), w.settings).of(w.key), []);
  await w.store.sweep();
  t.ok(stored(w) > 40_000);
  w.db.sql('DELETE FROM executions').run();
  await w.store.sweep();
  t.equal(stored(w), 0);
  t.strictSame(w.db.sql('SELECT * FROM checkpoint_usage').all(), []);
});

await t.test('each refusal names its setting, and a restore that cannot be undone changes nothing', async (t) => {
  for (const limit of [{ checkpoint_max_files: 1 }, { checkpoint_limit: 5 }, { min_free_space: Infinity }]) {
    const w = new LocalWorkspace(t);
    const checkpoint = await w.take();
    w.sh('echo new | tee a b');
    Object.assign(w.settings, limit);
    await t.rejects(w.restore(checkpoint), new RegExp(Object.keys(limit)[0]));
    t.equal(w.sh('cat a b'), 'new\nnew\n');
  }
});

await t.test('a sandbox that hangs is given up on', async (t) => {
  const w = new LocalWorkspace(t, undefined, { checkpoint_timeout: 150 });
  rmSync(join(w.bin, 'find'));
  // It ends when the runtime stops listening.
  writeFileSync(join(w.bin, 'find'), '#!/bin/sh\nwhile printf x; do /bin/sleep 0.05; done\n', { mode: 0o755 });
  await t.rejects(w.take(), /checkpoint_timeout/);
});
