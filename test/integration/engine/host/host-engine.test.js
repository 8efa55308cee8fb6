import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import t from 'tap';
import { HostEngine } from '#src/engine/host/host-engine.js';
import { eventually } from '../../../support/eventually.js';
import { isAlive, processesWith, STAND_IN } from '../../../support/host-machine.js';

const folder = mkdtempSync(join(tmpdir(), 'oz-host-'));
const env = { PATH: process.env.PATH, OZ_BIN: STAND_IN, TMPDIR: folder };
const open = (changes, instance = 'test') => new HostEngine({ instance, env: { ...env, ...changes } });
const engine = open();
const { storagePath } = await engine.connect();
t.teardown(async () => {
  await engine.purge();
  rmSync(folder, { recursive: true });
});

async function start(script, on = engine) {
  const name = randomBytes(6).toString('hex');
  await on.sandboxes.create(name, { role: 'agent' }, ['/bin/sh', '-c', script]);
  return name;
}

async function output(name) {
  let text = '';
  for await (const { parts } of engine.sandboxes.logs(name, { follow: false }))
    text += parts.map(({ bytes }) => bytes).join('');
  return text;
}

const firstLine = (name) => eventually('it has printed', () => output(name));
const ended = (name) =>
  eventually('it has ended', async () => {
    const status = await engine.sandboxes.status(name);
    return status.state !== 'running' && status;
  });

await t.test('OZ_BIN is a path or a command, and a bad one is an error that says why', async (t) => {
  writeFileSync(join(folder, 'plain'), '');
  const faults = [
    [undefined, /no program to run\. Set OZ_BIN/],
    [join(folder, 'absent'), /absent, which does not exist/],
    [join(folder, 'plain'), /plain, which is not executable/],
    [folder, /is not a file/],
    ['no-such-oz', /no-such-oz, which is not on PATH/],
  ];
  for (const [OZ_BIN, message] of faults) await t.rejects(open({ OZ_BIN }).connect(), message);
  t.equal((await open({ OZ_BIN: ' oz\r', PATH: dirname(STAND_IN) }).connect()).cli, STAND_IN);
});

await t.test('a folder that others can read is refused, and a missing tool is named', async (t) => {
  mkdirSync(join(folder, 'oz-runtime-open'));
  chmodSync(join(folder, 'oz-runtime-open'), 0o755);
  await t.rejects(open({}, 'open').connect(), /with mode 0700/);
  await t.rejects(start('true', open({ PATH: folder })), { reason: 'container_create', message: /dd.*not found/ });
});

await t.test('the command has no signal ignored or blocked, and none of the descriptors of its keeper', async (t) => {
  const name = await start('(cd /proc/$$/fd && ls -d ? 1? 2>/dev/null); exec grep -E "Sig(Ign|Blk)" /proc/self/status');
  await ended(name);
  t.match(await output(name), /^0\n1\n2\nSigBlk:\s+0+\nSigIgn:\s+0+\n$/);
});

await t.test('SIGTERM reaches the command alone, and a later process knows that it was sent', async (t) => {
  const name = await start('trap "echo term" TERM; sleep 600 & echo $!; wait; wait');
  const child = parseInt(await firstLine(name));
  await engine.sandboxes.signal(name, 'SIGTERM');
  t.strictSame(await open().sandboxes.status(name), { state: 'running', signalled: true });
  await eventually('the trap has run', async () => (await output(name)).endsWith('term\n'));
  t.ok(isAlive(child));
  await engine.sandboxes.signal(name, 'SIGKILL');
  t.hasStrict(await ended(name), { state: 'stopped', exitCode: 137 });
  t.equal(await output(name), `${child}\nterm\n`);
  await eventually('its child has gone with it', () => !isAlive(child));
});

await t.test("the machine's shutdown is not taken for the agent's own clean exit", async (t) => {
  const name = await start('trap "echo bye; exit 0" TERM; sleep 600 & echo $PPID; wait');
  process.kill(-parseInt(await firstLine(name)), 'SIGTERM');
  t.hasStrict(await ended(name), { state: 'stopped', exitCode: 0, signalled: true });
  t.match(await output(name), /bye/);
});

await t.test('a process that has the pid of a dead sandbox is not taken for it, nor signalled', async (t) => {
  const name = await start('echo $PPID; sleep 600');
  process.kill(-parseInt(await firstLine(name)), 'SIGKILL');
  await ended(name);
  const stranger = spawn('sleep', ['600']);
  t.teardown(() => stranger.kill());
  writeFileSync(join(storagePath, name, 'pid'), `${stranger.pid}\n`);
  t.strictSame(await open().sandboxes.status(name), { state: 'gone' });
  await open().sandboxes.signal(name, 'SIGKILL');
  await open().sandboxes.remove(name);
  t.ok(isAlive(stranger.pid));
});

await t.test('writing to /dev/stdout, as scripts do, loses no output', async (t) => {
  const name = await start('echo one; echo two >/dev/stdout; echo three');
  await ended(name);
  t.equal(await output(name), 'one\ntwo\nthree\n');
});

await t.test('output that nobody reads is bounded, and a reader is told of the gap', async (t) => {
  const total = 260 * 2 ** 20;
  const name = await start(`dd if=/dev/zero bs=65536 count=${total / 65536} 2>/dev/null; echo end`);
  await ended(name);
  const own = join(storagePath, name);
  const kept = readdirSync(own).filter((file) => file.startsWith('stdout.'));
  const size = kept.reduce((sum, file) => sum + statSync(join(own, file)).size, 0);
  t.ok(size >= 96 * 2 ** 20 && size <= 192 * 2 ** 20, `${size} bytes are kept`);
  let [read, last] = [0];
  const gaps = [];
  for await (last of engine.sandboxes.logs(name, { cursor: '10,0', follow: false })) {
    if (last.gap) gaps.push(read);
    read += last.parts[0].bytes.length;
  }
  t.strictSame([gaps, read, last.cursor], [[0], size, `${total + 4},0`]);
  await engine.sandboxes.remove(name);
});

await t.test('purge leaves no file or process, even of a sandbox that has lost its keeper', async (t) => {
  const name = await start(
    'mkdir -p a/b; chmod 500 a; env -i sleep 600 & a=$!; setsid sleep 600 & echo $PPID $a $!; wait',
  );
  const [keeper, ...left] = (await firstLine(name)).trim().split(' ').map(Number);
  process.kill(keeper, 'SIGKILL');
  t.strictSame(await ended(name), { state: 'gone' });
  await engine.purge();
  await eventually('they have ended', () => !left.some(isAlive));
  t.strictSame(processesWith(`__oz_tmp=${storagePath}`), []);
  t.notOk(existsSync(storagePath));
});
