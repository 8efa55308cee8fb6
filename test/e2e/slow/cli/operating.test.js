import { randomUUID } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { eventually } from '../../../support/eventually.js';
import { Harness, TOKEN } from '../../../support/harness.js';
import { beside } from '../../../support/run-cli.js';

const harness = await Harness.start(t);
const { cli, start } = beside(harness);
const ESC = '\x1b';
const PRINT_REQUESTS = `import { subscribe } from 'node:diagnostics_channel';
  subscribe('http.client.request.start', ({ request }) => console.error(request.path));`;

t.test('show says what happened, and no text of a run can drive the terminal', async (t) => {
  const title = `Fix${ESC}]0;owned\x07 the\n${ESC}[31mbuild \x9b${'and more '.repeat(20)}`;
  const script = String.raw`seq 20; printf '\033[2J\033[32mgreen\033]0;owned\007\n'; exit 3`;
  const { run_id, failure } = await harness.run({ title, script, prompt: 'Make it pass' });
  const prefix = run_id.slice(0, 6);

  const { stdout } = await cli(['show', prefix]);
  t.match(
    stdout,
    /^Fix the build and more.*\nStatus +failed, container_exit, exit code 3.*\nCause .*\nHint .*\nReport +sent to Warp/,
  );
  for (const part of [failure.hint, harness.images.agentImage, 'launched', '  20\n  green\n']) t.match(stdout, part);
  t.ok(stdout.split('\n').length <= 40, 'on one screen');
  t.notMatch(stdout, ESC);
  t.has(await cli(['show', prefix, '--prompt']), { stdout: 'Make it pass\n' });
  t.has(await cli(['logs', prefix, '-n', '2']), { stdout: '20\ngreen\n' });
  t.equal((await cli(['logs', prefix, '--raw'])).stdout, await harness.logs(run_id));
  t.has(await cli(['logs', prefix, '-n', '1'], { columns: 80 }), { stdout: `${ESC}[32mgreen\r\n${ESC}[0m` });

  const listed = (await cli(['runs'], { columns: 80 })).stdout;
  t.notMatch(listed, /owned|\x9b/);
  t.match(stripVTControlCharacters(listed), /^RUN.{1,77}\r\n(?=.{80}\r\n$).* failed .*Fix the build.*…/);
  t.match(await cli(['wait', prefix]), { status: 1, stdout: `${run_id} failed: ${failure.message}` });
});

t.test('logs -f and wait outlast a kill and a stop of the server, with no line lost or doubled', async (t) => {
  const script =
    'for i in 0 1 2; do seq ${i}001 $((i + 1))000 | sed s/^0*//; until [ -e /tmp/go$i ]; do sleep 0.05; done; done; echo last';
  const id = await harness.started({ script });
  const [follower, waiter] = [
    start(['logs', '-f', id]),
    start(['wait', id, '--json'], { node: ['--import', `data:text/javascript,${encodeURIComponent(PRINT_REQUESTS)}`] }),
  ];
  await eventually('the first lines have come', () => follower.stdout.endsWith('\n1000\n'));
  await eventually('the waiter has found the run', () => waiter.stderr.includes('wait=30s'));
  const { sandbox } = await harness.show(id);

  for (const [step, signal] of ['SIGKILL', 'SIGTERM'].entries()) {
    await harness.stop(signal);
    await docker('exec', sandbox, 'touch', `/tmp/go${step}`);
    await harness.boot();
    await eventually('the next lines have come', () => follower.stdout.endsWith(`\n${step + 2}000\n`));
  }
  await docker('exec', sandbox, 'touch', '/tmp/go2');
  const lines = Array.from({ length: 3000 }, (_, index) => `${index + 1}\n`).join('');
  t.has(await follower.done, { status: 0, stdout: `${lines}last\n` });
  t.has(await waiter.done, { status: 0 });
  t.has(JSON.parse(waiter.stdout), { state: 'finished', outcome: 'completed' });
  t.match(waiter.stderr, 'lost the server');
  t.has(await cli(['logs', '-f', '-n', '0', id]), { status: 0, stdout: '' });
});

t.test('exec passes on input, output and exit status, and cancel stops the run', async (t) => {
  const id = await harness.started({ env: { STAND_IN_SNAPSHOT_SECS: '600' } });
  const piped = await cli(['exec', id, '--', 'sh', '-c', 'pwd; cat; echo oops >&2; exit 7'], { input: 'typed' });
  t.has(piped, { status: 7, stdout: '/workspace\ntyped', stderr: 'oops\n' });

  const shell = start(['exec', id], { columns: 97 });
  await eventually('there is a prompt', () => shell.stdout.includes('/workspace #'));
  shell.child.stdin.write('until stty size | grep " 97"; do sleep 0.1; done; exit 9\r');
  t.match(await shell.done, { status: 9, stdout: /40 97/ });

  t.match(await cli(['cancel', id]), { status: 0, stdout: `${id} stopping`, stderr: /--force/ });
  t.has(await cli(['cancel', id, '--force', '--wait']), { status: 0, stdout: `${id} cancelled\n` });
  t.match(await cli(['exec', id, 'true']), { status: 125, stderr: /no running agent to enter: it is cancelled/ });
});

t.test('a dispatch made while the server is down arrives, and a drain holds it until it is undone', async (t) => {
  const idler = await harness.started();
  const draining = start(['drain', '--wait']);
  await eventually('the drain waits', () => draining.stderr.includes('1 running'));
  await harness.cancel(idler);
  t.match(await draining.done, { status: 0, stdout: /^Drained: 0 running/ });

  const runId = randomUUID();
  harness.env.OZ_RUNTIME_LISTEN = new URL(harness.url).host;
  await harness.stop();
  const env = { OZ_DISPATCH_URL: `${harness.url}/oz/dispatch`, OZ_DISPATCH_AUTH_HEADER: `Bearer ${TOKEN}` };
  const dispatching = start(['dispatch'], { env, input: JSON.stringify(harness.payload({ runId })) });
  await harness.boot();
  t.has(await dispatching.done, { status: 0 });
  t.match(await cli(['show', runId]), { stdout: /Status +queued #1\nWaiting +The server is draining/ });
  t.match(await cli(['drain', '--undo']), { status: 0, stdout: /Launching again/ });
  t.has(await cli(['wait', runId]), { status: 0, stdout: `${runId} completed\n` });
});
