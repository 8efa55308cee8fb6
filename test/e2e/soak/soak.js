import '../../support/own-engine.js';
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import pLimit from 'p-limit';
import { eventually } from '../../support/eventually.js';
import { CHECKS, Evidence } from './checks.js';
import { Faults } from './faults.js';
import { leftovers } from './leftovers.js';
import { planOf } from './plan.js';
import { Player } from './player.js';
import { startRig } from './rig.js';
import { SecretSearch } from './secrets.js';

const number = (fallback) => ({ type: 'string', default: String(fallback) });
const { values } = parseArgs({ options: { seed: number(randomInt(2 ** 31)), runs: number(1000), kills: number(100) } });
const [seed, runs, kills] = [values.seed, values.runs, values.kills].map(Number);
console.log(`To repeat the plan: npm run test:soak -- --seed ${seed} --runs ${runs} --kills ${kills}`);

const plan = await planOf({ seed, runs, kills });
const rig = await startRig();
const { h, timeline } = rig;
const player = new Player(rig);
const faults = new Faults(rig, player);
const secrets = new SecretSearch(h);

/** Faults and runs wait for each other, so that each fault meets a busy server. */
const runsBefore = (fault) => Math.floor((fault * runs * 0.97) / kills);
const LEAD = 32;
let injected = 0;

async function play(run, index) {
  await eventually('it is time for a run', () => injected === kills || index < runsBefore(injected) + LEAD, 900_000);
  await player.play(run);
}

async function injectFaults() {
  for (const [index, fault] of plan.faults.entries()) {
    await eventually('it is time for a fault', () => player.done >= runsBefore(index), 900_000);
    await sleep(fault.delay);
    if (index % 5 === 0) await secrets.searchStores();
    await faults.inject(fault);
    injected++;
  }
  await faults.settled();
}

/** Prints what is known about a run that went wrong. */
function explain({ plan, run, events, log, reasons }) {
  const faultsMet = timeline.between(Date.parse(events[0].at), Date.parse(events.at(-1).at));
  const entries = [
    ...events.map((event) => [Date.parse(event.at), event]),
    ...faultsMet.map((fault) => [fault.from, { ...fault, lasted: fault.to - fault.from }]),
  ];
  console.log(`\nRun ${plan.id}, which ${plan.kind}:`, JSON.stringify({ plan, failure: run.failure, reasons }));
  for (const [at, entry] of entries.toSorted(([a], [b]) => a - b)) console.log(at, JSON.stringify(entry));
  console.log(h.lines.filter((line) => line.includes(plan.id) || line.includes('filling the disk')).join('\n'));
  console.log('Its log:', JSON.stringify(log));
}

await Promise.all([pLimit(16).map(plan.runs, play), injectFaults()]);

const evidence = await pLimit(4).map(player.runs, (run) => Evidence.of(rig, run));
for (const { run, log, events } of evidence) secrets.search('the API', log + JSON.stringify([run, events]));
await secrets.searchStores();
await secrets.searchLogs();

const wrong = Object.entries(CHECKS).map(([what, check]) => [what, evidence.filter(check)]);
const summaryOf = ({ plan, run }) => `${plan.id} ${plan.kind}: ${run.outcome} ${run.failure?.reason ?? ''}`;
const found = [
  ...wrong.map(([what, cases]) => [what, cases.map(summaryOf)]),
  ['not stopped while the disk was full', faults.unstopped.map(({ id }) => id)],
  ['secrets found', secrets.leaks],
  ['objects left on the engine', await leftovers(h)],
];

const oneOfEachKind = (cases) =>
  Map.groupBy(cases, ({ plan }) => plan.kind)
    .values()
    .map(([first]) => first)
    .toArray();
for (const one of new Set(wrong.flatMap(([, cases]) => oneOfEachKind(cases)))) explain(one);
console.log(`\n${evidence.length} runs in ${Math.round(process.uptime())} s`);
console.log(timeline.summary().join('\n'));
for (const [excuse, cases] of Map.groupBy(evidence, ({ excuse }) => excuse))
  if (excuse) console.log(`${cases.length} runs were ended by ${excuse}, and reported as failed`);
for (const [what, cases] of found) console.log([`${cases.length} ${what}`, ...cases.slice(0, 20)].join('\n  '));
await h.close();
process.exit(found.some(([, cases]) => cases.length > 0) ? 1 : 0);
