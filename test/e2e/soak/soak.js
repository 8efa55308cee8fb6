import { startEngine, stopEngine } from '../../support/own-engine.js';
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import * as fc from 'fast-check';
import pLimit from 'p-limit';
import { docker } from '#src/demo/images.js';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { PREFIX } from '../../support/images.js';
import { contentsOf } from '../../support/leaks.js';

const number = (fallback) => ({ type: 'string', default: String(fallback) });
const { values } = parseArgs({ options: { seed: number(randomInt(2 ** 31)), runs: number(1000), kills: number(100) } });
const [seed, runs, kills] = [values.seed, values.runs, values.kills].map(Number);
console.log(`Seed ${seed}. To repeat the plan: npm run test:soak -- --seed ${seed}`);

/** Every secret has this in it, so that one search finds any of them. */
const SECRET = 'soak-secret';
const WORK = `echo "$WARP_API_KEY"; seq 200; sleep "$PAUSE"; seq 201 400; post stand-in/signal "done $STAND_IN_LABEL"`;
const WHOLE_LOG = `***\n${Array.from({ length: 400 }, (_, index) => `${index + 1}\n`).join('')}`;
const KINDS = {
  completes: { weight: 55, script: `${WORK}; exit 0`, outcome: 'completed' },
  fails: { weight: 15, script: `${WORK}; exit 3`, outcome: 'failed' },
  'is cancelled': { weight: 15, script: 'idle', outcome: 'cancelled' },
  'has a follow-up': { weight: 10, script: `${WORK}; exit 0`, outcome: 'completed' },
  'has no image': { weight: 5, image: `${PREFIX}/missing`, outcome: 'failed' },
};

const kind = fc.oneof(...Object.entries(KINDS).map(([name, { weight }]) => ({ weight, arbitrary: fc.constant(name) })));
const sample = (arbitrary, numRuns) => fc.sample(fc.noBias(arbitrary), { seed, numRuns });
const plans = sample(fc.record({ kind, delay: fc.nat(2500), pause: fc.nat(1500) }), runs);
const faults = sample(
  fc.record({ delay: fc.nat(1500), engine: fc.nat(9), warp: fc.nat(4), length: fc.nat(6000) }),
  kills,
);

const h = await Harness.start(undefined, { standbys: 2, max_runs: 8, sweep_interval: '3s', warp_poll_interval: '5s' });
const tally = { done: 0, kills: 0, engineRestarts: 0, warpOutages: 0 };
let warpDownUntil = 0;
// Agents are always heard, since that is how starts are counted.
h.warp.decide = ({ kind }) =>
  Date.now() > warpDownUntil || kind === 'started' || kind === 'signal' ? undefined : warpDownUntil % 2 ? 503 : 0;

/** Repeats a request through the server's deaths, as the dispatch command does. */
function insist(method, path, body) {
  const attempt = () =>
    h.request(method, path, { body }).then(
      (response) => response.status < 300 && response,
      () => false,
    );
  return eventually(`${method} ${path} succeeds`, attempt, 300_000);
}

async function play(plan, index) {
  const { script, image = h.images.image } = KINDS[plan.kind];
  const send = async (executionId, runId) => {
    const env = { STAND_IN_LABEL: executionId, PAUSE: String(plan.pause / 1000) };
    for (const name of ['WARP_API_KEY', 'WARP_WORKLOAD_TOKEN']) env[name] = `${SECRET}-${name}-${index}-${executionId}`;
    const payload = h.payload({ runId, executionId, script, image, env });
    payload.base_args.push(
      '--mcp',
      JSON.stringify({ a: { headers: { Authorization: `Bearer ${SECRET}-mcp-${index}` } } }),
    );
    await insist('POST', '/oz/dispatch', payload);
    return payload.run_id;
  };
  const id = await send('1');
  if (plan.kind === 'is cancelled' || plan.kind === 'has a follow-up') await sleep(plan.delay * 2);
  if (plan.kind === 'is cancelled') await insist('POST', '/oz/cancel', { run_id: id, execution_id: '1' });
  if (plan.kind === 'has a follow-up') await send('2', id);
  await eventually(
    `${id} is finished`,
    async () => (await insist('GET', `/v1/runs/${id}?wait=10s`)).body.state === 'finished',
    600_000,
  ).catch(console.error);
  if (++tally.done % 100 === 0) console.log(tally);
  return { id, ...plan };
}

const leaks = [];
const search = (place, text) => text.includes(SECRET) && leaks.push(place);

async function wreak() {
  for (const [index, fault] of faults.entries()) {
    await eventually('it is time for a fault', () => tally.done >= Math.floor((index * runs * 0.97) / kills), 900_000);
    await sleep(fault.delay);
    if (fault.warp === 0) [warpDownUntil] = [Date.now() + fault.length, tally.warpOutages++];
    if (index % 5 === 0) {
      search('the data folder', contentsOf(h.settings.data_dir));
      search(
        "the engine's records",
        await docker('inspect', ...(await h.objects('container'))).catch(({ stdout }) => stdout),
      );
    }
    const engine =
      fault.engine === 0 && stopEngine().then(() => startEngine({ 'live-restore': tally.engineRestarts++ % 2 === 0 }));
    if (engine) await sleep(fault.length / 4);
    await h.restart('SIGKILL');
    tally.kills++;
    await engine;
  }
}

const [played] = await Promise.all([pLimit(16).map(plans, play), wreak()]);

const found = {
  lost: [],
  'started twice': [],
  unreported: [],
  'false successes': [],
  'wrong outcomes': [],
  'wrong logs': [],
};
let interrupted = 0;
for (const { id, kind } of played) {
  const { executions, ...run } = await h.show(id);
  const heard = (call, body) =>
    h.warp.calls.filter((one) => one.runId === id && one.kind === call && one.body === body).length;
  const note = (what, holds) =>
    holds && found[what].push({ id, kind, outcome: run.outcome, failure: run.failure?.message });
  const byEngine = ['container_stopped', 'container_lost'].includes(run.failure?.reason);
  const log = await h.logs(id);
  search('the API', log + JSON.stringify([executions, await h.events(id)]));

  const mustStart = kind !== 'is cancelled' && kind !== 'has no image' && !byEngine;
  note(
    'lost',
    executions.some(({ state }) => state !== 'finished') || (mustStart && heard('started', run.execution_id) === 0),
  );
  note(
    'started twice',
    executions.some(({ execution_id }) => heard('started', execution_id) > 1),
  );
  note('unreported', h.reports(id).length === 0 || run.report.state !== 'sent');
  note('false successes', run.outcome === 'completed' && heard('signal', `done ${run.execution_id}`) === 0);
  note('wrong outcomes', !byEngine && run.outcome !== KINDS[kind].outcome);
  note('wrong logs', mustStart && log !== WHOLE_LOG);
  interrupted += byEngine;
}
search('the data folder', contentsOf(h.settings.data_dir));
search("the server's log", h.lines.join());
search("the engine's events", await docker('events', '--since', '1', '--until', '0s'));

// With every lifetime cut short, the sweep must leave only the runtime's network and its ledger.
Object.assign(h.settings, { standby_ttl: '100ms', image_retention: '100ms', sweep_interval: '200ms' });
await h.restart('SIGKILL');
const objects = async () => {
  const lists = await Promise.all([
    docker('ps', '-aq'),
    docker('volume', 'ls', '-q'),
    docker('network', 'ls', '--filter', 'type=custom', '--format', '{{.Name}}'),
  ]);
  const all = lists.join('\n').split('\n').filter(Boolean);
  const own = [all.find((name) => name.includes('-ledger-')), all.find((name) => name.endsWith('-runs'))];
  return all.filter((name) => !own.includes(name));
};
await eventually('the engine is swept', async () => (await objects()).length === 0).catch(() => undefined);
Object.assign(found, { 'secrets found': leaks, 'objects left on the engine': await objects() });

console.log(
  `${runs} runs, ${tally.kills} SIGKILLs, ${tally.engineRestarts} engine restarts, ${tally.warpOutages} outages of Warp`,
);
console.log(`${interrupted} agents were stopped by an engine restart, and reported as failed`);
for (const [what, cases] of Object.entries(found)) console.log(`${cases.length} ${what}`, ...cases.slice(0, 5));
const failures = Object.values(found).flat();
for (const { id } of failures.slice(0, 3))
  if (id) console.log(h.lines.filter((line) => line.includes(id)).join('\n'), await h.logs(id));
await h.close();
process.exit(failures.length > 0 ? 1 : 0);
