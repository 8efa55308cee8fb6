// Takes the measurements that bench.js asks for, beside an engine, and prints a row for each.
import { writeFileSync } from 'node:fs';
import { docker } from '#src/demo/images.js';
import { BENCHMARKS } from './list.js';

const { names, headlines } = JSON.parse(process.env.BENCH);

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

console.log(`\nDocker ${await docker('version', '-f', '{{.Server.Version}}')}\n`);
console.log('| What | Ours | Against | Theirs | Ratio | Must | Met |\n|---|--:|---|--:|--:|--:|---|');
const seconds = [];
for (const title of names) {
  const [file, name] = BENCHMARKS[title];
  const began = performance.now();
  // One that breaks does not cost the rest their turn.
  await (await import(file))[name](record).catch((error) => {
    console.error(error);
    process.exitCode = 1;
  });
  seconds.push(`${title} ${Math.round((performance.now() - began) / 1000)} s`);
}
console.log(`\nTaken in: ${seconds.join(', ')}`);
writeFileSync(headlines, JSON.stringify(rows));
process.exit();
