import { readdirSync } from 'node:fs';
import t from 'tap';
import { eventually } from '../../support/eventually.js';
import { InProcessServer } from '../../support/in-process-server.js';

const h = await InProcessServer.start({ standbys: 2 });
const { engine } = h;

/** The sandboxes that runs have had. */
const used = new Set();

async function assignment(id) {
  const { detail } = await h.event(id, 'sandbox_assigned');
  used.add(detail.sandbox);
  return detail;
}

/** Waits until the server has this many standbys, and gives their MemorySandboxes. */
function standbys(count) {
  return eventually(`there are ${count} standbys`, async () => {
    const ready = (await h.get('/v1/status')).standbys;
    const unused = engine.all('agent').filter(({ name, running }) => running && !used.has(name));
    return ready === count && unused.length === count && unused;
  });
}

const namesOf = (sandboxes) => sandboxes.map(({ name }) => name);

await t.test('the first run of a shape starts cold, and standbys of that shape follow', async (t) => {
  t.strictSame(engine.all(), []);
  const { id, sandbox } = await h.running();
  t.hasStrict(await assignment(id), { standby: false });
  for (const standby of await standbys(2)) t.strictSame(standby.shape, sandbox.shape);
  await h.tell(sandbox, 'exit 0');
  await h.finished(id);
});

await t.test('a standby serves one run, is removed with it, and is replaced', async (t) => {
  const before = namesOf(await standbys(2));
  const { run_id: id, outcome } = await h.run({ script: 'touch left-behind' });
  const { sandbox, standby } = await assignment(id);
  t.strictSame([outcome, standby, before.includes(sandbox)], ['completed', true, true]);

  await eventually('it is removed', () => !namesOf(engine.all()).includes(sandbox));
  for (const { workspace } of await standbys(2)) t.strictSame(readdirSync(workspace), []);
});

await t.test('runs that arrive together never share a sandbox, even when there are too few standbys', async (t) => {
  const before = namesOf(await standbys(2));
  const script = 'touch "$OZ_RUN_ID"; ls';
  const runs = await Promise.all([1, 2, 3, 4].map(() => h.run({ script })));
  const ids = runs.map(({ run_id }) => run_id);
  const sandboxes = (await Promise.all(ids.map(assignment))).map(({ sandbox }) => sandbox);

  t.equal(new Set(sandboxes).size, 4);
  t.ok(
    before.every((name) => sandboxes.includes(name)),
    'both standbys are used',
  );
  for (const id of ids) t.strictSame([await h.logs(id), h.starts(id)], [`${id}\n`, 1]);
});

await t.test('a standby that dies is removed and replaced', async (t) => {
  const [dead, alive] = await standbys(2);
  dead.signalUnseen('SIGKILL');
  await dead.stopped;
  t.ok((await standbys(2)).includes(alive));
  await eventually('it is removed', () => !engine.all().includes(dead));
});

await t.test('a run of another shape does not take a standby, and gets standbys of its own', async (t) => {
  const before = await standbys(2);
  const { run_id: id } = await h.run({ extra: { instance_shape: { memory_gb: 1 } } });
  t.hasStrict(await assignment(id), { standby: false });
  const added = (await standbys(4)).filter((standby) => !before.includes(standby));
  t.strictSame(
    added.map(({ shape }) => shape.memory),
    [2 ** 30, 2 ** 30],
  );
});

await t.test('a server that stops with no agent running leaves no sandbox behind', async (t) => {
  await h.stop();
  t.strictSame(namesOf(engine.all()), []);
});

await h.close(t.passing());
