import { once } from 'node:events';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { probe } from '#src/runs/sandboxes/probe.js';
import { EXIT_TERMINATED_UNLAUNCHED, EXIT_UNLAUNCHED, launchScript } from '#src/runs/sandboxes/script.js';
import { Driver, newInstance, printed } from './engine-driver.js';
import { eventually } from './eventually.js';

const IDLE = 'while :; do sleep 0.1; done';
const UNTIL_GO = 'until [ -e go ]; do sleep 0.05; done';

/**
 * What every engine must do.
 *
 * - `makeEngine(instance)` gives an engine. Called again with the same instance, it stands for a restarted runtime.
 * - `image` names an image with a shell, for `images.find`.
 * - `isolated: false` leaves out the cases that need containers.
 * - `cannot` maps a promise of container-cases.js that the engine cannot keep to the warning that it must give,
 *   or to `true` if that is up to something that the engine cannot see.
 * - `containerd: true` is for a pod's log, which has one stream, no CR before an LF, and may lack the end of a burst
 *   that comes just before the exit.
 * - `publish(engine, name)` takes an image that Docker has built to an engine that is not Docker, and gives it.
 */
export async function engineSuite(t, { makeEngine, image, isolated = true, cannot = {}, containerd = false, publish }) {
  const start = async (t, instance = newInstance()) => Driver.start(t, await makeEngine(instance), instance, image);
  const driver = await start(t);
  const { engine } = driver;
  t.jobs = 3;
  /** What a log shows of standard output, and of the standard error that came after it. */
  const streams = (stdout, stderr) => (containerd ? [stdout + stderr, ''] : [stdout, stderr]);

  t.test('says what it is', async (t) => {
    t.match(driver.facts, { description: /\w/, platform: /^\w+\/\w+$/, warnings: Array, liveRestore: Boolean });
    t.ok(driver.facts.memory > 0);
    t.match(driver.image, { id: /\w/, entrypoint: Array, env: Array, user: String });
  });

  t.test('an agent gets its arguments and environment byte for byte, and its exit code is kept', async (t) => {
    const value = `a 'b' "c" $d \`e\` \\ \n\n€\t%s`;
    const before = Date.now();
    const script = 'printf "%s|" "$VALUE" "$@"; echo; echo wrong >&2; touch mine && exit 7';
    const run = await driver.run(script, { env: { VALUE: value }, args: [value, '', '-n'] });
    t.same([run.stdout, run.stderr], streams(`${value}|${value}||-n|\n`, 'wrong\n'));
    t.has(run, { state: 'stopped', exitCode: 7, oomKilled: false, signalled: false });
    t.ok(run.stoppedAt >= before - 1000 && run.stoppedAt <= Date.now() + 1000, 'it says when');
    t.same(await probe(engine, run.name), { is: 'launched', tag: 'tag', partial: false });
    await engine.sandboxes.signal(run.name, 'SIGKILL');
    t.has(await engine.sandboxes.status(run.name), { exitCode: 7 }, 'a late signal changes nothing');
  });

  t.test('a script that is cut short launches nothing', async (t) => {
    const name = await driver.create();
    const channel = await engine.sandboxes.attach(name);
    const half = launchScript('tag', new Map(), ['echo', 'launched']).text.slice(0, -4);
    await new Promise((resolve) => channel.input.write(half, resolve));
    channel.close();
    t.has(await driver.stopped(name), { exitCode: EXIT_UNLAUNCHED });
    t.same(await driver.batches(name), []);
    t.same(await probe(engine, name), { is: 'unlaunched' });
  });

  t.test('a sandbox that a probe found unlaunched can never launch', async (t) => {
    const name = await driver.create();
    t.same(await probe(engine, name), { is: 'unlaunched' });
    t.equal((await driver.sendScript(name, 'echo launched')).tag, undefined);
    t.has(await driver.stopped(name), { exitCode: EXIT_UNLAUNCHED });
    t.same(await driver.batches(name), []);
  });

  t.test('an idle sandbox shows that it was terminated', async (t) => {
    const name = await driver.create({ role: 'reporter' });
    t.equal(await driver.exec(name, 'sleep 0.3; echo up'), 'up\n');
    t.same(
      (await engine.sandboxes.list()).find((listed) => listed.name === name),
      { name, role: 'reporter', running: true },
    );
    await engine.sandboxes.signal(name, 'SIGTERM');
    t.has(await driver.stopped(name), { exitCode: EXIT_TERMINATED_UNLAUNCHED });
  });

  t.test('SIGTERM reaches the agent once, SIGKILL ends it, and a watcher is told', async (t) => {
    const [reported, abort] = [[], new AbortController()];
    const watching = engine.sandboxes.watch((name) => reported.push(name), abort.signal).catch(() => undefined);
    const name = await driver.launch(`trap 'echo term' TERM; echo up; ${IDLE}`);
    await driver.prints(name, 'up');
    t.same(await engine.sandboxes.status(name), { state: 'running', signalled: false });
    await engine.sandboxes.signal(name, 'SIGTERM');
    await driver.prints(name, 'term');
    await eventually('the signal is known', async () => (await engine.sandboxes.status(name)).signalled);
    await engine.sandboxes.signal(name, 'SIGKILL');
    t.has(await driver.stopped(name), { exitCode: 137, signalled: true, oomKilled: false });
    t.equal(await driver.output(name), 'up\nterm\n');
    await eventually('the watcher is told', () => reported.includes(name));
    abort.abort();
    await watching;
  });

  t.test('a restarted runtime finds its agent, and follows its log from a cursor to the end', async (t) => {
    const name = await driver.launch(`echo early >&2; echo one; ${UNTIL_GO}; echo two; echo late >&2; exit 3`);
    const before = await eventually('both streams have output', async () => {
      const batches = await driver.batches(name);
      return (
        printed(batches).includes('one') &&
        printed(batches, containerd ? 'stdout' : 'stderr').includes('early') &&
        batches
      );
    });
    const restarted = Object.assign(new Driver(), { engine: await makeEngine(driver.instance) });
    await restarted.engine.connect();
    t.ok((await restarted.engine.sandboxes.list()).some((listed) => listed.name === name && listed.running));

    const following = restarted.batches(name, { cursor: before.at(-1).cursor, follow: true });
    await restarted.exec(name, 'touch go');
    const after = await following;
    t.has(await restarted.stopped(name), { exitCode: 3 });
    after.push(...(await restarted.batches(name, { cursor: (after.at(-1) ?? before.at(-1)).cursor })));
    t.same([String(printed(after)), String(printed(after, 'stderr'))], streams('two\n', 'late\n'));
    t.notOk([...before, ...after].some(({ gap }) => gap));
  });

  t.test('a log keeps every byte, and resumes from any of its cursors', async (t) => {
    const long = '€'.repeat(6000);
    const script = `printf '%s\\n' "$LONG"; printf '\\355\\253\\356\\333\\r\\n'; seq 20000; seq 5000 >&2`;
    const name = await driver.launch(`${script}; ${containerd ? UNTIL_GO : ':'}; printf end`, { env: { LONG: long } });
    if (containerd) {
      await eventually('the burst is logged', async () => (await driver.output(name)).endsWith('\n4999\n5000\n'));
      await driver.exec(name, 'touch go');
    }
    await driver.stopped(name);
    const numbers = (count) => Array.from({ length: count }, (_, index) => `${index + 1}\n`).join('');
    const [lines, stderr] = streams(numbers(20000), numbers(5000));
    const parts = [
      `oz-runtime launched tag\n${long}\n`,
      [0xed, 0xab, 0xee, 0xdb],
      containerd ? '\n' : '\r\n',
      lines,
      'end',
    ];
    const expected = { stdout: Buffer.concat(parts.map((part) => Buffer.from(part))), stderr: Buffer.from(stderr) };
    const all = await driver.batches(name);
    for (const upTo of new Set([all.length, 1, Math.ceil(all.length / 2)])) {
      const joined = [...all.slice(0, upTo), ...(await driver.batches(name, { cursor: all[upTo - 1].cursor }))];
      for (const stream of ['stdout', 'stderr']) t.ok(printed(joined, stream).equals(expected[stream]), stream);
    }
  });

  t.test('an exec has its input and output, a terminal its status, and a follower can leave', async (t) => {
    const name = await driver.launch(IDLE);
    const channel = await engine.sandboxes.exec(name, [
      '/bin/sh',
      '-c',
      'echo noise >&2; exec 2>&-; sleep 0.2; while read -r a; do echo "<$a>"; done',
    ]);
    for (const word of ['one', 'two']) {
      channel.input.write(`${word}\n`);
      t.equal(String((await once(channel.output, 'data'))[0]), `<${word}>\n`);
    }
    channel.close();

    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    const command = ['/bin/sh', '-c', 'cat; echo wrong >&2; exit 5'];
    t.equal(await engine.sandboxes.terminal(name, command, { stdin: Readable.from(['typed\n']), stdout, stderr }), 5);
    t.same([await text(stdout.end()), await text(stderr.end())], ['typed\n', 'wrong\n']);

    await driver.batches(name, { follow: true, signal: AbortSignal.timeout(200) }).catch(() => undefined);
    t.has(await engine.sandboxes.status(name), { state: 'running' });
  });

  t.test('a removed sandbox is gone, and what is gone can be removed, signalled and read', async (t) => {
    const name = await driver.launch(IDLE);
    await Promise.all([engine.sandboxes.remove(name), engine.sandboxes.remove(name)]);
    await eventually('it is gone', async () => (await engine.sandboxes.status(name)).state === 'gone');
    t.notOk((await engine.sandboxes.list()).some((listed) => listed.name === name));
    await engine.sandboxes.remove(name);
    await engine.sandboxes.signal(name, 'SIGTERM');
    t.same(await driver.batches(name, { follow: true }), []);
    t.same(await probe(engine, name), { is: 'unknown' });
  });

  t.test('the ledger outlives the process, and one instance never sees or sweeps the things of another', async (t) => {
    const [ours, theirs] = [await start(t), await start(t)];
    t.equal(await ours.engine.ledger.read(), undefined);
    await ours.engine.ledger.write({ launches: 9, acceptedAt: 1000 });
    await ours.engine.ledger.write({ launches: 10, acceptedAt: 2000 });
    const name = await ours.launch(IDLE);

    t.same([await theirs.engine.sandboxes.list(), await theirs.engine.ledger.read()], [[], undefined]);
    await theirs.engine.sweep();
    await theirs.engine.purge?.();
    await ours.engine.sweep();
    const restarted = await makeEngine(ours.instance);
    await restarted.connect();
    t.same(await restarted.ledger.read(), { launches: 10, acceptedAt: 2000 });
    t.same(await restarted.sandboxes.list(), [{ name, role: 'agent', running: true }]);

    if (!restarted.purge) return;
    await restarted.purge();
    t.same(
      [await restarted.sandboxes.list(), await restarted.ledger.read()],
      [[], undefined],
      'a purge leaves nothing',
    );
  });

  if (isolated) (await import('./container-cases.js')).containerCases(t, { driver, start, cannot, publish });
}
