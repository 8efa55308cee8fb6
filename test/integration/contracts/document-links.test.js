import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import Sqlite from 'better-sqlite3';
import t from 'tap';
import { Documents } from '#src/contracts/documents.js';
import { Database } from '#src/db/database.js';
import { migrate } from '#src/db/migrate.js';
import { EventLog } from '#src/runs/store/event-log.js';
import { Executions } from '#src/runs/store/executions.js';
import { finishTask } from '../../support/hooked-agent.js';
import { InProcessServer } from '../../support/in-process-server.js';
import { MemoryAgent } from '../../support/memory-agent.js';

const contract = { title: 'Hand over', objective: 'It is explained' };
// The operator's variable is masked, and is also a part of every link.
const environment = [{ name: 'SHARED_SECRET', value: 'documents/findings' }];

for (const [what, first, second] of [
  ['public_url', 'https://old.example', 'https://new.example'],
  ['the listening address', undefined, undefined],
]) {
  await t.test(`a link that was right when it was given stays right after ${what} changes`, async (t) => {
    const h = await InProcessServer.start({ public_url: first, environment });
    t.teardown(() => h.close(t.passing()));
    const start = () => MemoryAgent.start(h, { contract });
    const save = async (agent) =>
      JSON.parse((await agent.sh('/opt/oz-runtime/hook document findings', '# Findings')).stdout).url;
    const [handedOff, working, late] = [await start(), await start(), await start()];
    const [given, oldLink] = [await save(handedOff), await save(working)];
    t.equal((await handedOff.bash(finishTask('success', `See ${given}`))).status, 0);

    await h.stop();
    Object.assign(h.settings, { public_url: second, listen: '127.0.0.2:0' });
    await h.boot();
    t.equal((await handedOff.exit()).verdict, 'passed', 'a handoff from before the change');

    const newLink = await save(working);
    t.not(newLink, oldLink);
    const elsewhere = oldLink.replace(new URL(oldLink).host, 'other.example');
    t.match((await working.bash(finishTask('success', `See ${elsewhere}`))).refused, `[findings](${newLink})`);
    for (const link of [newLink, oldLink]) {
      t.equal((await working.bash(finishTask('success', `See ${link}`))).status, 0);
      t.equal((await working.standing()).handoff.summary, `See ${link}`, 'masking leaves the link whole');
    }
    t.equal((await working.exit()).verdict, 'passed');

    const neverGiven = (await save(late)).replace(new URL(newLink).origin, new URL(oldLink).origin);
    t.match((await late.bash(finishTask('success', `See ${neverGiven}`))).refused, /must link each saved document/);

    for (const { id } of [handedOff, working]) {
      const entry = (await h.get(`/v1/runs/${id}/verifications`)).verifications.at(-1);
      const { body } = await h.request('POST', `/v1/runs/${id}/verifications`, { body: { regrade: entry.id } });
      t.equal(body.result, 'passed', 'its evidence regrades');
    }
  });
}

await t.test('an upgrade learns the earlier origins from the stored evidence', async (t) => {
  const folder = t.testdir({ released: {} });
  const migrations = new URL('../../../migrations/', import.meta.url);
  for (const name of readdirSync(migrations).filter((name) => name < '007'))
    cpSync(new URL(name, migrations), join(folder, 'released', name));
  const path = join(folder, 'runtime.db');
  const old = new Sqlite(path);
  migrate(old, { folder: pathToFileURL(join(folder, 'released/')) });
  const asDatabase = { sql: (text) => old.prepare(text), transaction: (write) => write() };
  Object.assign(asDatabase, { afterCommit() {}, afterDurable() {} });
  const execution = { run_id: 'a', execution_id: '1', title: '', worker_id: null, owner: null, parent_run_id: null };
  const key = new Executions(asDatabase, new EventLog(asDatabase)).insert(
    { ...execution, spec: {} },
    { type: 'accepted' },
  );
  const url = 'https://old.example/runs/a/documents/plan';
  old.exec("INSERT INTO documents VALUES ('a', 'plan', 1, '1', 'sha256:0', 4, 1000, 'Plan')");
  const addEntry = old.prepare('INSERT INTO verifications (key, at, kind, entry) VALUES (?, 2000, ?, ?)');
  addEntry.run(key, 'verification', JSON.stringify({ evidence: { documents: [{ key: 'plan', url }] } }));
  addEntry.run(key, 'waiver', JSON.stringify({ evidence: null }));
  old.close();

  const db = new Database(path);
  t.teardown(() => db.close());
  const documents = new Documents(db, () => 'https://new.example');
  documents.start();
  t.strictSame(documents.links('a'), [{ key: 'plan', url: url.replace('old', 'new'), earlier_urls: [url] }]);
});
