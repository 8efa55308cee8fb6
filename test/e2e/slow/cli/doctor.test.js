import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { Harness } from '../../../support/harness.js';
import { image, PREFIX } from '../../../support/images.js';
import { beside, scratch } from '../../../support/run-cli.js';

const harness = await Harness.start(t);
const { cli, start } = beside(harness);

async function doctor(args, env) {
  const { status, stdout } = await cli(['doctor', '--json', ...args], { env });
  const { checks } = JSON.parse(stdout);
  const unfixed = checks.filter(({ result, fix }) => ['warn', 'fail'].includes(result) && !fix);
  if (unfixed.length > 0) throw new Error(`No fix is named for: ${JSON.stringify(unfixed)}`);
  return { status, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

t.test("beside a server, it tries a recent run's image and leaves the server's agents alone", async (t) => {
  const [, idler] = await Promise.all([harness.run(), harness.started()]);
  await harness.request('PUT', '/v1/drain');
  t.match(await doctor([]), {
    status: 0,
    server: { result: 'warn', fix: /drain --undo/ },
    engine: { result: 'ok', detail: /^Docker / },
    platform: { result: 'ok' },
    'live-restore': { detail: /./ },
    firewall: { detail: /169\.254\.0\.0\/16/ },
    sandbox: { result: 'ok', detail: harness.images.image },
  });
  t.equal((await harness.show(idler)).state, 'running');
  t.equal((await harness.objects('network')).length, 1);
});

t.test('with no server, it says that it has no image, and pulls one on request', async (t) => {
  const env = { OZ_RUNTIME_DATA_DIR: join(scratch(t), 'not-made-yet') };
  const { status, stdout } = await cli(['doctor'], { env });
  t.equal(status, 0);
  t.match(stdout, /skip +server +None is running/);
  t.match(stdout, /skip +sandbox +Not tried: there is no image to try.*\n +fix: .*--pull ubuntu:22.04/);

  const name = await image('pulled', { files: { 'lib64/ld-linux-x86-64.so.2': PREFIX } });
  await docker('push', name);
  await docker('rmi', name);
  t.match(await doctor(['--image', name], env), { status: 1, sandbox: { result: 'fail', fix: /--pull/ } });
  t.match(await doctor(['--pull', name], env), { status: 0, pull: { result: 'ok' }, sandbox: { result: 'ok' } });
});

t.test('each problem fails its check and names a fix', async (t) => {
  const shellless = await image('no-shell', { busybox: false, files: { readme: 'nothing to run' } });
  t.match(await doctor(['--image', shellless]), { status: 1, sandbox: { result: 'fail' } });
  t.match(
    await doctor(['--image', harness.images.image], {
      OZ_RUNTIME_MEMORY: '64TiB',
      OZ_RUNTIME_MIN_FREE_SPACE: '999TiB',
    }),
    {
      status: 1,
      limits: { result: 'warn', fix: /Lower the memory/ },
      disk: { result: 'fail' },
      sandbox: { result: 'warn', detail: /no glibc/ },
    },
  );
  t.match(await doctor(['--pull', `${PREFIX}/absent`], { OZ_RUNTIME_OCI_RUNTIME: 'absent' }), {
    pull: { result: 'fail' },
    sandbox: { result: 'fail', fix: /oci_runtime/ },
  });
  t.match(await doctor([], { DOCKER_HOST: `unix://${scratch(t)}/none.sock` }), {
    status: 1,
    engine: { result: 'fail' },
  });
  t.match(await doctor([], { OZ_RUNTIME_MAX_RUN: '1' }), { status: 1, settings: { detail: /OZ_RUNTIME_MAX_RUN / } });
});

t.test('an interrupted trial is still cleared away', async (t) => {
  const since = String(Date.now() / 1000);
  const events = spawn('docker', ['events', '--since', since, '--filter', 'event=create']);
  t.teardown(() => events.kill());
  const running = start(['doctor']);
  for await (const line of createInterface({ input: events.stdout })) if (line.includes('oz-dr')) break;
  running.child.kill('SIGINT');
  t.match((await running.done).stdout, /ok +sandbox/);
});

t.test('nothing of any trial is left on the engine', async (t) => {
  for (const listing of [
    ['ps', '--all'],
    ['network', 'ls'],
    ['volume', 'ls'],
  ])
    t.notMatch(await docker(...listing), 'oz-dr');
});
