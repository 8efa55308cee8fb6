import { copyFileSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import t from 'tap';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { beside, scratch } from '../../../support/run-cli.js';

const harness = await Harness.start(t);
const { cli } = beside(harness);
const data = harness.settings.data_dir;

t.test('a restored backup has the history, adopts what still runs, and starts nothing twice', async (t) => {
  const folder = scratch(t);
  const path = join(folder, 'copy.db');
  const [old, live] = await Promise.all([harness.run({ script: 'echo remembered' }), harness.started()]);
  await harness.request('PUT', '/v1/drain');
  const queued = await harness.dispatch();

  t.match(await cli(['backup', path]), { status: 0, stdout: join(data, 'seal.key') });
  t.equal(statSync(path).mode & 0o777, 0o600);
  const bytes = readFileSync(path);
  t.notOk(bytes.includes(readFileSync(join(data, 'seal.key'), 'utf8').trim()), 'the key is not in it');
  t.match(await cli(['backup', path]), { status: 1, stderr: /never overwrites/ });
  t.ok(bytes.equals(readFileSync(path)));
  t.same(readdirSync(folder), ['copy.db']);

  await harness.request('DELETE', '/v1/drain');
  await harness.finished(queued);
  // While its sandbox is there, the restored server would adopt that.
  await eventually('its sandbox is removed', async () => !(await harness.show(queued)).sandbox);
  await harness.stop('SIGKILL');
  copyFileSync(path, join(data, 'runtime.db'));
  for (const suffix of ['-wal', '-shm']) rmSync(join(data, `runtime.db${suffix}`));
  await harness.boot();
  await harness.request('DELETE', '/v1/drain');

  t.equal(await harness.logs(old.run_id), 'remembered\n');
  t.match(await harness.finished(queued), { failure: { reason: 'restored' } });
  t.equal(harness.warp.received('started', queued).length, 1);
  await harness.cancel(live);
  t.match(await harness.finished(live), { outcome: 'cancelled', report: { state: 'sent' } });
});

t.test('a copy made under constant writes is whole, and is stamped after all that it holds', async (t) => {
  await harness.request('PUT', '/v1/drain');
  const prompt = 'x'.repeat(200_000);
  const accepted = await Promise.all(Array.from({ length: 10 }, () => harness.dispatch({ prompt })));
  let result;
  const copying = cli(['backup', scratch(t), '--json']).then((ended) => (result = ended));
  while (!result) await harness.dispatch();
  const copy = new Sqlite(JSON.parse((await copying).stdout).path, { readonly: true });
  const one = (query) => copy.prepare(query).pluck().get();

  t.equal(one('PRAGMA integrity_check'), 'ok');
  t.equal(one('SELECT sum(count) FROM tallies'), one('SELECT count(*) FROM executions'));
  t.ok(one("SELECT count(*) FROM executions WHERE state = 'queued'") >= accepted.length);
  t.ok(
    Number(one("SELECT value FROM meta WHERE name = 'copied_at'")) >= one('SELECT max(accepted_at) FROM executions'),
  );
  copy.close();
});

t.test('a wrong folder is named', async (t) => {
  const folder = scratch(t);
  t.match(await cli(['backup', join(folder, 'none/')]), { status: 1, stderr: /There is no folder/ });
  t.match(await cli(['backup', folder], { env: { OZ_RUNTIME_DATA_DIR: folder } }), {
    status: 1,
    stderr: /Cannot see .*runtime.db/,
  });
  t.same(readdirSync(folder), []);
});
