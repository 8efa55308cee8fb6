import fs, { existsSync, readdirSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import Sqlite from 'better-sqlite3';
import t from 'tap';
import { migrate } from '#src/db/migrate.js';
import { eventually } from '../../support/eventually.js';
import { InProcessServer } from '../../support/in-process-server.js';

/** A database in the first of three formats, and a function that opens it as one version of a program does. */
function oldDatabase(t) {
  const old = { '001.sql': 'CREATE TABLE a (x); INSERT INTO a VALUES (1);' };
  const next = { ...old, '002.sql': 'ALTER TABLE a ADD y' };
  const folder = t.testdir({
    data: {},
    old,
    next,
    last: { ...next, '003.sql': 'ALTER TABLE a ADD z' },
    bad: { ...old, '002.sql': 'DROP TABLE a; nonsense' },
  });
  const path = join(folder, 'data/test.db');
  const open = (version, options) => {
    const sqlite = new Sqlite(path);
    try {
      migrate(sqlite, { folder: pathToFileURL(join(folder, version, '/')), ...options });
      return sqlite.prepare('SELECT * FROM a').all();
    } finally {
      sqlite.close();
    }
  };
  open('old');
  return { path, open, files: () => readdirSync(join(folder, 'data')) };
}

await t.test('a migration keeps a private copy that the older version opens', async (t) => {
  const { path, open, files } = oldDatabase(t);
  t.strictSame(open('next'), [{ x: 1, y: null }]);
  t.strictSame(files(), ['test.db', 'test.db.v1']);
  t.equal(statSync(`${path}.v1`).mode & 0o777, 0o600);
  renameSync(`${path}.v1`, path);
  t.strictSame(open('old'), [{ x: 1 }]);
});

await t.test('a failed migration changes nothing, and leaves no copy', async (t) => {
  const { open, files } = oldDatabase(t);
  t.throws(() => open('bad'), /syntax error/);
  t.strictSame([open('old'), files()], [[{ x: 1 }], ['test.db']]);
});

await t.test('the error for a newer database names a copy only if there is one that would open', async (t) => {
  const { path, open } = oldDatabase(t);
  open('last');
  t.throws(() => open('old'), /format 3, written by a newer oz-runtime.*moving .*test\.db\.v1 into/);
  t.throws(() => open('next'), /moving .*test\.db\.v1 into/);
  renameSync(`${path}.v1`, `${path}.v1.partial`);
  writeFileSync(`${path}.v2`, '');
  t.throws(() => open('old'), /restore a backup.*No copy is left.*24 hours/);
});

await t.test('with too little free space nothing is changed, unless the copy is skipped', async (t) => {
  const { path, open, files } = oldDatabase(t);
  const { statfsSync } = fs;
  fs.statfsSync = () => ({ bavail: 2 * statSync(path).size - 1, bsize: 1 });
  syncBuiltinESMExports();
  t.teardown(() => {
    fs.statfsSync = statfsSync;
    syncBuiltinESMExports();
  });
  t.throws(() => open('next'), /needs 16.* free.*Nothing was changed.*--skip-upgrade-copy/);
  t.strictSame([open('old'), files()], [[{ x: 1 }], ['test.db']]);
  t.strictSame([open('next', { skipUpgradeCopy: true }), files()], [[{ x: 1, y: null }], ['test.db']]);
});

await t.test('the server removes a copy after a day, and a partial one at once', async (t) => {
  const h = await InProcessServer.start({ sweep_interval: '100ms' });
  t.teardown(() => h.close(t.passing()));
  const ageInHours = { '.v3': 25, '.v4': -25, '.v5.partial': 0, '.v6': 23, '.v6.mine': 25, '.backup': 25 };
  const pathOf = (suffix) => join(h.settings.data_dir, `runtime.db${suffix}`);
  for (const [suffix, hours] of Object.entries(ageInHours)) {
    const time = new Date(Date.now() - hours * 3_600_000);
    writeFileSync(pathOf(suffix), '');
    utimesSync(pathOf(suffix), time, time);
  }
  await eventually('the old copy is gone', () => !existsSync(pathOf('.v3')));
  t.strictSame(
    Object.keys(ageInHours).filter((suffix) => existsSync(pathOf(suffix))),
    ['.v6', '.v6.mine', '.backup'],
  );
});
