// Runs the unit tests that the arguments name, or all of them, and prints only the failures and a total.
//
// Each file is a plain tap program that can run alone. Most of its time goes on loading tap and Fastify, so the files
// are shared out among a few processes, each of which runs its files one after another.
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import '../support/compile-cache.js';

const PROCESSES = Math.min(availableParallelism(), 4);
/** A "not ok" line with the block of YAML under it, or a skip. */
const NOTABLE = /^( *)not ok .*\n(\1 {2}.*\n)*|^ *ok .* # SKIP.*\n/gm;

function runInOneProcess(files, index) {
  // The index gives each process its own folder for `t.testdir`.
  const program = files.length === 1 ? files : [join(import.meta.dirname, '../support/shared-process.js'), `${index}`];
  const options = { env: { ...process.env, TEST_FILES: JSON.stringify(files) }, maxBuffer: 2 ** 28 };
  return new Promise((resolve) => {
    execFile(process.execPath, ['--enable-source-maps', ...program], options, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    );
  });
}

const everyFile = readdirSync(import.meta.dirname, { recursive: true })
  .filter((name) => name.endsWith('.test.js'))
  .map((name) => join(import.meta.dirname, name));
const files = process.argv.length > 2 ? process.argv.slice(2) : everyFile.sort();
const shares = Array.from({ length: Math.min(PROCESSES, files.length) }, (_, share) =>
  files.filter((_, index) => index % PROCESSES === share),
);

const totals = { total: 0, pass: 0, fail: 0, skip: 0 };
for (const { error, stdout, stderr } of await Promise.all(shares.map(runInOneProcess))) {
  for (const [text] of stdout.matchAll(NOTABLE)) console.log(text);
  const summary = /^# \{ total: .*/m.exec(stdout)?.[0] ?? '';
  for (const [, name, count] of summary.matchAll(/(\w+): (\d+)/g)) totals[name] += Number(count);
  process.stderr.write(stderr);
  if (error || !summary) process.exitCode = 1;
}
console.log(`Unit tests ${process.exitCode ? 'FAILED' : 'passed'}:`, { files: files.length, ...totals });
