import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAIN } from '#src/demo/server-process.js';

const INHERITED = Object.entries(process.env).filter(
  ([name]) => !/^(OZ_|WARP_|NO_COLOR|FORCE_COLOR|CI$)|_proxy$/i.test(name),
);
const quoted = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

/**
 * Starts the command. `stdout` and `stderr` grow as it prints, and `done` resolves to the same object with `status`.
 * With `columns` it runs on a terminal of that width, through util-linux's script(1).
 */
export function start(args, { env = {}, input = '', columns, node = [] } = {}) {
  const argv = [process.execPath, ...node, MAIN, ...args];
  const [program, ...rest] = columns
    ? ['script', '-qec', `stty cols ${columns} rows 40; exec ${argv.map(quoted).join(' ')}`, '/dev/null']
    : argv;
  const child = spawn(program, rest, {
    env: { ...Object.fromEntries(INHERITED), TERM: 'xterm-256color', SHELL: '/bin/sh', ...env },
  });
  const run = { child, stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (run[name] += text));
  child.stdin.on('error', () => {});
  if (!columns) child.stdin.end(input);
  run.done = once(child, 'close').then(([status]) => Object.assign(run, { status }));
  return run;
}

export const cli = (args, options) => start(args, options).done;

/** `start` and `cli` for a harness's server, which they find as an operator's shell would: by its settings file. */
export function beside(harness) {
  const local = (options = {}) => ({
    ...options,
    env: { OZ_RUNTIME_CONFIG: join(harness.folder, 'settings.yaml'), ...options.env },
  });
  return { start: (args, options) => start(args, local(options)), cli: (args, options) => cli(args, local(options)) };
}

export function scratch(t) {
  const folder = mkdtempSync(join(tmpdir(), 'oz-cli-'));
  t.teardown(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
