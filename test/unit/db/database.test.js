import { copyFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import Sqlite from 'better-sqlite3';
import t from 'tap';
import { Database } from '#src/db/database.js';
import { migrate } from '#src/db/migrate.js';
import { loadCipher, Cipher } from '#src/db/cipher.js';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

await t.test('a migration keeps a copy that the older version opens, and a failed one changes nothing', async (t) => {
  const first = { '001.sql': 'CREATE TABLE a (x); INSERT INTO a VALUES (1);' };
  const folder = t.testdir({
    old: first,
    new: { ...first, '002.sql': 'ALTER TABLE a ADD y' },
    bad: { ...first, '002.sql': 'DROP TABLE a; nonsense' },
  });
  const path = join(folder, 'test.db');
  const open = (version) => {
    const sqlite = new Sqlite(path);
    try {
      migrate(sqlite, pathToFileURL(join(folder, version, '/')));
      return sqlite.prepare('SELECT * FROM a').all();
    } finally {
      sqlite.close();
    }
  };
  open('old');
  t.throws(() => open('bad'), /syntax error/);
  t.strictSame(open('new'), [{ x: 1, y: null }]);
  t.throws(() => open('old'), /written by a newer oz-runtime.*test\.db\.v1/);
  t.equal(statSync(`${path}.v1`).mode & 0o777, 0o600);
  copyFileSync(`${path}.v1`, path);
  t.strictSame(open('old'), [{ x: 1 }]);
});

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
