import { writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { docker } from '../../dist/demo/images.js';
import { chart } from './chart.js';
import { accepts, burst } from './throughput.js';
import { commandLine } from './command-line.js';
import { checkpoints } from './checkpoints.js';
import { hooks } from './hooks.js';
import { SIZES } from './inputs.js';
import { firstSight, registryChecks, start } from './latency.js';
import { flood, readers } from './logs.js';
import { backlog, history, idle } from './scale.js';

const ALL = {
  start,
  checks: registryChecks,
  'first-sight': firstSight,
  burst,
  accepts,
  history,
  backlog,
  idle,
  flood,
  readers,
  cli: commandLine,
  hooks,
  checkpoints,
};
const { values, positionals } = parseArgs({
  options: { chart: { type: 'string' }, small: { type: 'boolean' } },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !(name in ALL));
if (unknown) throw new Error(`There is no benchmark "${unknown}". There are: ${Object.keys(ALL).join(', ')}.`);

if (values.small) delete SIZES.large;

const engine = await docker('version', '-f', '{{.Server.Version}}');
console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}, Docker ${engine}\n`,
);
console.log('| What | Ours | Against | Theirs | Ratio | Must | Met |\n|---|--:|---|--:|--:|--:|---|');

const rows = [];
const figure = (value, unit) => `${Number(value.toPrecision(3)).toLocaleString('en')}${unit}`;

/**
 * Prints one row. The ratio is how many times better ours is, and `must` is the least that it may be.
 * A row with no `theirs` has a fixed `limit` instead.
 */
function record({ what, unit, ours, against = '', theirs, must, limit, higherIsBetter = false, headline }) {
  const ratio = theirs && (higherIsBetter ? ours / theirs : theirs / ours);
  const met = limit !== undefined ? ours <= limit : must !== undefined ? ratio >= must : undefined;
  const goal = limit !== undefined ? `≤ ${figure(limit, unit)}` : must ? figure(must, '×') : '';
  const cells = [
    what,
    figure(ours, unit),
    against,
    theirs ? figure(theirs, unit) : '',
    ratio ? figure(ratio, '×') : '',
    goal,
  ];
  console.log(`| ${cells.join(' | ')} | ${met === undefined ? '' : met ? 'yes' : '**no**'} |`);
  if (headline) rows.push({ label: headline, ratio });
}

for (const name of positionals.length > 0 ? positionals : Object.keys(ALL)) await ALL[name](record);
if (values.chart) writeFileSync(values.chart, chart(rows));
process.exit(0);
