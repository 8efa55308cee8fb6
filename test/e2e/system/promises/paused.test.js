import '../../../support/own-engine.js';
import { readFileSync } from 'node:fs';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';

const h = await Harness.start(t, { standbys: 1, max_runs: 1, cancel_grace: '1s' });
const starts = (id) => h.warp.received('started', id).length;
const isThere = async (name) => (await h.objects('container')).includes(name);

async function standby() {
  return eventually('there is one standby', async () => {
    const names = await h.objects('container', '-agent-');
    return (await h.get('/v1/status')).standbys === 1 && names.length === 1 && names[0];
  });
}

/** Stops a container's processes without the engine's knowledge. */
async function freeze(name) {
  const pids = (await docker('top', name, '-o', 'pid')).split('\n').slice(1);
  for (const pid of pids) process.kill(Number(pid), 'SIGSTOP');
}

await h.run();

await t.test('a paused standby is replaced', async (t) => {
  const paused = await standby();
  await docker('pause', paused);
  await eventually('it is removed', async () => !(await isThere(paused)));
  t.equal((await h.run()).outcome, 'completed');
});

await t.test('a run that is given a frozen standby takes another', async (t) => {
  await freeze(await standby());
  const run = await h.run();
  t.strictSame([run.outcome, starts(run.run_id)], ['completed', 1]);
});

/** Dispatches to a frozen standby, and pauses that once it has been sent the script. */
async function launchIntoPaused() {
  const sandbox = await standby();
  await freeze(sandbox);
  const id = await h.dispatch();
  await eventually('it has the sandbox', async () => (await h.show(id)).sandbox === sandbox);
  await docker('pause', sandbox);
  return { id, sandbox };
}

await t.test('so does one whose sandbox is paused during its launch', async (t) => {
  const { id } = await launchIntoPaused();
  t.strictSame([(await h.finished(id)).outcome, starts(id)], ['completed', 1]);
});

await t.test('a run that is cancelled there never starts, and frees its slot', async (t) => {
  const { id, sandbox } = await launchIntoPaused();
  await h.cancel(id, { force: true });
  t.hasStrict(await h.finished(id), { outcome: 'cancelled', report: { state: 'sent' } });
  await eventually('the sandbox is removed', async () => !(await isThere(sandbox)));
  t.equal(starts(id), 0);
});

for (const [state, stop] of [
  ['paused', (name) => docker('pause', name)],
  ['frozen', freeze],
]) {
  await t.test(`a ${state} agent can be cancelled`, async (t) => {
    const id = await h.started();
    await stop((await h.inState(id, 'running')).sandbox);
    await h.cancel(id);
    t.hasStrict(await h.finished(id), { outcome: 'cancelled', report: { state: 'sent' } });
  });
}

await t.test('a frozen engine is soon shown as down, and work goes on when it thaws', async (t) => {
  const id = await h.started();
  const pid = Number(readFileSync(`${process.env.RIG}/docker.pid`, 'utf8'));
  process.kill(pid, 'SIGSTOP');
  // Other calls to the engine give up only after two minutes.
  await eventually('/readyz says so', async () => (await h.request('GET', '/readyz')).status === 503, 30_000);
  await h.cancel(id);
  const meanwhile = await h.dispatch();
  process.kill(pid, 'SIGCONT');
  t.equal((await h.finished(id)).outcome, 'cancelled');
  t.equal((await h.finished(meanwhile)).outcome, 'completed');
});
