// Runs the benchmarks that the arguments name, or all but the slowest, each beside the engine that it needs.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { chart } from './chart.js';
import { BENCHMARKS, GROUPS, ON_REQUEST } from './list.js';

const { values, positionals } = parseArgs({
  options: { chart: { type: 'string' }, small: { type: 'boolean' } },
  allowPositionals: true,
});
const all = Object.keys(BENCHMARKS);
const unknown = positionals.find((name) => !all.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". There are: ${all.join(', ')}.`);

console.log(`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`);

const chosen = positionals.length > 0 ? positionals : all.filter((name) => !ON_REQUEST.includes(name));
const folder = mkdtempSync(join(tmpdir(), 'oz-bench-'));
for (const [index, { command, benchmarks }] of GROUPS.entries()) {
  const names = chosen.filter((name) => name in benchmarks);
  if (names.length === 0) continue;
  const BENCH = JSON.stringify({ names, small: values.small, headlines: join(folder, `${index}.json`) });
  const options = { cwd: new URL('../..', import.meta.url), env: { ...process.env, BENCH }, stdio: 'inherit' };
  if (spawnSync(command[0], [...command.slice(1), 'test/bench/take.js'], options).status !== 0) process.exitCode = 1;
}
const headlines = readdirSync(folder).flatMap((file) => JSON.parse(readFileSync(join(folder, file), 'utf8')));
rmSync(folder, { recursive: true });
if (values.chart) writeFileSync(values.chart, chart(headlines));
