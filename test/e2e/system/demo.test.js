import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { MAIN } from '#src/demo/server-process.js';
import { processesWith, which } from '../../support/host-machine.js';
import { eventually } from '../../support/eventually.js';

const WITH_DOCKER = fileURLToPath(new URL('../../../scripts/with-docker.sh', import.meta.url));
const FIXED =
  /exit 1, pass 1, fail 1\n[^]*exit 0, pass 2, fail 0\n.*git push.*\n.*exit 0\n[^]*completed, verdict passed/;
const folder = mkdtempSync(join(tmpdir(), 'oz-demos-'));
t.teardown(() => rmSync(folder, { recursive: true }));

/** A PATH like that of a slim machine, with no Docker, wget or busybox. */
function slimPath(...more) {
  const bin = mkdtempSync(join(folder, 'bin-'));
  for (const tool of [
    'cat',
    'dd',
    'env',
    'head',
    'mkdir',
    'mkfifo',
    'rm',
    'sed',
    'seq',
    'sleep',
    'tr',
    'wc',
    ...more,
  ]) {
    symlinkSync(which(tool), join(bin, tool));
  }
  return bin;
}

/** Starts a program in a process group and a temporary folder of its own. */
function start(t, [program, ...args], env) {
  const TMPDIR = join(mkdtempSync(join(folder, 'run-')), 'tmp');
  mkdirSync(TMPDIR);
  const child = spawn(program, args, { env: { ...process.env, TMPDIR, ...env }, detached: true });
  const run = { child, TMPDIR, output: '', exited: once(child, 'close').then(([status]) => status) };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (bytes) => (run.output += bytes));
  run.printed = (pattern) =>
    eventually(
      `it prints ${pattern}`,
      () => {
        if (child.exitCode !== null) throw new Error(`It has exited:\n${run.output}`);
        return pattern.exec(run.output);
      },
      180_000,
    );
  t.teardown(() => (child.kill(), run.exited));
  return run;
}

const startDemo = (t, args, env) => start(t, [process.execPath, MAIN, 'demo', ...args], env);

async function leavesNothing(t, demo) {
  t.equal(await demo.exited, 0, 'it exits 0', { output: demo.output });
  t.strictSame(readdirSync(demo.TMPDIR), []);
  await eventually('its processes have ended', () => processesWith(demo.TMPDIR).length === 0);
}

async function servesAtItsUrl(t, demo) {
  const [, url, token] = await demo.printed(/OZ_RUNTIME_URL=(\S+)\n.*OZ_RUNTIME_TOKEN=(\S+)\n/);
  const get = async (path) => (await fetch(url + path, { headers: { authorization: `Bearer ${token}` } })).json();
  const { runs } = await get('/v1/runs?limit=100');
  const shown = runs.flatMap(({ outcome, state, verdict }) => [outcome ?? state, verdict]);
  for (const sort of ['completed', 'failed', 'cancelled', 'queued', 'passed', 'blocked'])
    t.ok(shown.includes(sort), sort);
  return { url, runs, get };
}

t.jobs = 2;

t.test('beside Docker, --keep serves at the printed URL until Ctrl-C, which leaves nothing', async (t) => {
  const demo = startDemo(t, ['--keep']);
  const { url, runs, get } = await servesAtItsUrl(t, demo);
  const { run_id } = runs.find(({ parent_run_id }) => parent_run_id);
  const { verdict, handoff } = await get(`/v1/runs/${run_id}/contract`);
  t.equal(verdict, 'passed');
  t.match(handoff.summary, `(${url}/runs/${run_id}/documents/findings#`, 'its link opens at the printed URL');
  t.match(demo.output, /Agents run in Docker containers/);
  t.match(demo.output, /finish-task --status success --summary 'Done.'\n.*refused: The required check "unit" failed/);
  t.match(demo.output, FIXED);
  t.strictSame(demo.output.match(/finish-task \{.*/g), [
    'finish-task {"success":true,"summary":"Prices are now **rounded** to the cent."}',
  ]);
  const [inner] = processesWith(`OZ_RUNTIME_DATA_DIR=${demo.TMPDIR}`);
  const [, rig] = /\0RIG=([^\0]+)/.exec(`\0${readFileSync(`/proc/${inner}/environ`)}`);
  process.kill(-demo.child.pid, 'SIGINT');
  await leavesNothing(t, demo);
  t.notOk(existsSync(rig));
  t.equal(await docker('images', '-q', 'oz-demo-*/*'), '');
});

t.test('with no Docker and no wget, it says so and runs on the host engine', async (t) => {
  const demo = startDemo(t, [], { PATH: slimPath('bash', 'uname') });
  await leavesNothing(t, demo);
  t.match(demo.output, /No Docker can be had here, so the demo uses the host engine/);
  t.match(demo.output, /\n {2}completed\n.*\n {2}failed: .*\n {2}cancelled\n/s);
  t.match(demo.output, /real repository is left out, since it needs git/);
});

t.test('on the host engine, --keep serves until SIGTERM, which leaves nothing', async (t) => {
  const demo = startDemo(t, ['--keep'], { OZ_RUNTIME_ENGINE: 'host', http_proxy: 'http://127.0.0.1:1' });
  await servesAtItsUrl(t, demo);
  t.match(demo.output, /state SUCCEEDED\n.*follow-up: The required check "unit" failed/);
  t.match(demo.output, FIXED);
  demo.child.kill('SIGTERM');
  await leavesNothing(t, demo);
});

t.test('with no bash either, Ctrl-C in the middle of a run leaves nothing', async (t) => {
  const demo = startDemo(t, ['--keep'], { PATH: slimPath() });
  await demo.printed(/ the agent has started\n/);
  process.kill(-demo.child.pid, 'SIGINT');
  await leavesNothing(t, demo);
});

t.test('with no engine to be had, with-docker.sh says so in one line and exits 69', async (t) => {
  const run = start(t, [WITH_DOCKER, 'true'], { PATH: slimPath('bash', 'uname'), TEST_DOCKER: '' });
  t.equal(await run.exited, 69);
  t.match(run.output, /^with-docker: this needs Linux with Docker running [^\n]+\n$/);
});
