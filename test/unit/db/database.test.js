import assert from 'node:assert';
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Database } from '#src/db/database.js';
import { loadCipher, Cipher } from '#src/db/cipher.js';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

await t.test('concurrent commits share an fsync, and a rollback tells no listener', async (t) => {
  const db = new Database(join(t.testdir(), 'test.db'));
  t.equal(db.sql('PRAGMA journal_mode').get().journal_mode, 'wal');
  const syncs = t.capture(db, 'durable', db.durable);
  const write = (name) => db.sql('INSERT INTO meta VALUES (?, ?)').run(name, '').changes;
  t.strictSame(await Promise.all(['a', 'b', 'c'].map((name) => db.commit(() => write(name)))), [1, 1, 1]);
  t.equal(syncs.calls.length, 1);

  let told = false;
  await t.rejects(
    db.commit(() => (db.afterCommit(() => (told = true)), write('d'), write('a'))),
    /UNIQUE/,
  );
  await db.commit(() => write('d'));
  t.notOk(told);
  db.close();
});

await t.test('a slow disk puts off the checkpoints, whose fsyncs would block the event loop', async (t) => {
  const db = new Database(join(t.testdir(), 'test.db'));
  const logSize = () => statSync(`${db.path}-wal`).size;
  const pages = () => db.sql('PRAGMA wal_autocheckpoint').get().wal_autocheckpoint;
  let now = performance.now();
  let flushTime = 1000;
  t.intercept(performance, 'now', { value: () => (now += flushTime) });
  await db.truncateLog();
  t.ok(logSize() > 0 && pages() > 4000);
  now += 60_000;
  flushTime = 1;
  await db.truncateLog();
  t.strictSame([logSize(), pages()], [0, 4000]);
  db.close();
});

/** Each fails at another point: in the caller's code, in a statement, with the whole transaction, or at the commit. */
const FAILURES = [
  [/its own/, () => assert.fail('its own error')],
  [/UNIQUE/, (db) => db.sql("INSERT INTO meta VALUES ('first', '')").run()],
  [/disk is full/, (db) => db.sql("INSERT INTO meta VALUES ('large', ?)").run('x'.repeat(2 ** 21))],
  [
    /FOREIGN KEY/,
    (db) => {
      db.sql('PRAGMA defer_foreign_keys = ON').run();
      db.sql("INSERT INTO prompts (key, masked) VALUES (404, '')").run();
    },
  ],
];

for (const [error, fail] of FAILURES) {
  await t.test(
    `a write that fails with ${error} leaves its neighbours stored, and their callbacks run once`,
    async (t) => {
      const db = new Database(join(t.testdir(), 'test.db'));
      t.teardown(() => db.close());
      db.sql(`PRAGMA max_page_count = ${db.sql('PRAGMA page_count').get().page_count + 10}`).get();
      const syncs = t.capture(db, 'durable', db.durable);
      const told = { commit: [], durable: [] };
      const commit = (name, more) =>
        db.commit(() => {
          db.sql("INSERT INTO meta VALUES (?, '')").run(name);
          db.afterCommit(() => told.commit.push(name));
          db.afterDurable(() => told.durable.push(name));
          more?.(db);
          return name;
        });
      t.match(await Promise.allSettled([commit('first'), commit('failing', fail), commit('last')]), [
        { value: 'first' },
        { reason: { message: error } },
        { value: 'last' },
      ]);
      const kept = ['first', 'last'];
      t.strictSame(db.sql('SELECT name FROM meta ORDER BY name').pluck().all(), kept);
      t.strictSame(told, { commit: kept, durable: kept });
      t.equal(syncs.calls.length, 1, 'they still share one fsync');
    },
  );
}

await t.test('a sealed value opens only whole and under its own key', async (t) => {
  const cipher = new Cipher('one key');
  const sealed = Array.from({ length: 600 }, () => cipher.encrypt('sécret'));
  t.equal(new Set(sealed.map((bytes) => bytes.toString('hex', 0, 12))).size, 600, 'no nonce comes twice');
  t.equal(cipher.decrypt(sealed[0]), 'sécret');
  t.throws(() => new Cipher('another').decrypt(sealed[0]));
  sealed[0][13] ^= 1;
  t.throws(() => cipher.decrypt(sealed[0]));
});

await t.test('a missing or wrong key is a clear error while anything is sealed', async (t) => {
  const { db, folder, dispatch } = await offlineApp(t);
  const keyFile = join(folder, 'seal.key');
  t.equal(statSync(keyFile).mode & 0o777, 0o600);
  await dispatch(fixture('raw'));
  rmSync(keyFile);
  t.throws(() => loadCipher(db, keyFile), /seal\.key is missing.*--forget-secrets/);
  writeFileSync(keyFile, 'x'.repeat(64));
  t.throws(() => loadCipher(db, keyFile), /is not the one that this database uses/);
  t.equal(loadCipher(db, keyFile, true).keyId, loadCipher(db, keyFile).keyId);
});

await t.test('every table that refers to executions lets retention remove them', async (t) => {
  const db = new Database(join(t.testdir(), 'test.db'));
  t.teardown(() => db.close());
  const references = db
    .sql(
      `SELECT name, on_delete FROM sqlite_schema, pragma_foreign_key_list(name) WHERE type = 'table' AND "table" = 'executions'`,
    )
    .all();
  t.ok(references.length > 0);
  t.strictSame(
    references.filter(({ on_delete }) => on_delete !== 'CASCADE'),
    [],
  );
});
