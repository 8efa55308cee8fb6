import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { parse, parseAllDocuments } from 'yaml';
import { loadSettings } from '#src/config/settings.js';
import { readContract } from '#src/contracts/contract.js';
import { ContractSelector } from '#src/contracts/selector.js';
import { mapImage } from '#src/image-names/rules.js';
import { cli, scratch } from '../../support/run-cli.js';

t.jobs = 2;
const SAMPLE = fileURLToPath(new URL('../../support/fixtures/worker.yaml', import.meta.url));
const init = (t, args, env) => cli(['init', ...args], { env: { OZ_RUNTIME_DATA_DIR: scratch(t), ...env } });

function from(t, content) {
  const path = join(scratch(t), 'worker.yaml');
  writeFileSync(path, content);
  return init(t, ['--from', path, '--json']);
}

t.test("the worker's file names this server, and no token", async (t) => {
  const env = {
    PATH: scratch(t),
    OZ_RUNTIME_LISTEN: '0.0.0.0:9000',
    OZ_RUNTIME_TOKEN: 'hush',
    OZ_DISPATCH_AUTH_HEADER: 'Bearer hush',
  };
  const { stdout, stderr } = await init(t, ['--worker-id', 'ci'], env);
  t.notMatch(stdout + stderr, 'hush');
  const environment = [
    { name: 'OZ_DISPATCH_URL', value: 'http://127.0.0.1:9000/oz/dispatch' },
    { name: 'OZ_CANCEL_URL', value: 'http://127.0.0.1:9000/oz/cancel' },
    { name: 'OZ_DISPATCH_AUTH_HEADER' },
  ];
  const commands = {
    dispatch_command: 'exec oz-runtime dispatch',
    cancel_command: 'exec oz-runtime cancel',
    dispatch_timeout: '60s',
  };
  t.strictSame(parse(stdout), { worker_id: 'ci', backend: { command: { ...commands, environment } } });
  t.match(await init(t, ['--url', 'https://oz.example/runtime/']), {
    stdout: 'https://oz.example/runtime/oz/dispatch',
  });
});

t.test('with busybox, the dispatch goes through the script unless that needs TLS or DNS', async (t) => {
  const bin = scratch(t);
  for (const name of ['busybox', 'cat', 'tr', 'wc']) symlinkSync(process.env.BUSYBOX, join(bin, name));
  symlinkSync('/bin/sh', join(bin, 'sh'));
  const commandFor = async (url) =>
    parse((await init(t, ['--url', url], { PATH: bin })).stdout).backend.command.dispatch_command;
  for (const url of ['https://127.0.0.1:9000', 'http://oz.example'])
    t.equal(await commandFor(url), 'exec oz-runtime dispatch');

  const command = await commandFor('http://127.0.0.1:9000');
  const run = () => spawnSync('/bin/sh', ['-c', command], { env: { PATH: bin }, input: '', encoding: 'utf8' });
  t.match(run().stderr, /^dispatch.sh: OZ_DISPATCH_URL is not set/);
  rmSync(join(bin, 'busybox'));
  writeFileSync(join(bin, 'oz-runtime'), '#!/bin/sh\necho "$@"', { mode: 0o755 });
  t.equal(run().stdout, 'dispatch\n', 'a worker without busybox uses the command');
  writeFileSync(join(bin, 'busybox'), '#!/bin/sh\nexit 1', { mode: 0o755 });
  t.equal(
    await commandFor('http://127.0.0.1:9000'),
    'exec oz-runtime dispatch',
    'a busybox that cannot send is not used',
  );
});

t.test("the Docker backend's settings carry over into a file that the runtime loads", async (t) => {
  const folder = join(scratch(t), 'new');
  t.has(await init(t, ['--from', SAMPLE, '--out', folder]), { status: 0, stdout: '' });
  const path = join(folder, 'settings.yaml');
  const settings = loadSettings({ OZ_RUNTIME_CONFIG: path, FROM_HOST: 'inherited' });
  t.hasStrict(settings, {
    max_runs: 6,
    keep_failed: 86_400_000,
    pull_policy: 'if-not-present',
    volumes: ['/srv/cache:/cache', '/etc/ssl/corp:/etc/ssl/corp:ro'],
    environment: { NODE_VERSION: '20.10', EMPTY: '', FROM_HOST: 'inherited', NPM_TOKEN: 'written-in-the-file' },
  });
  t.equal(settings.idle_on_complete, undefined, "it would override a task's own");
  t.equal(mapImage('docker.io/warpdotdev/warp-agent:v1', settings.image_mappings), 'mirror.example/agent:approved');
  t.equal(statSync(path).mode & 0o777, 0o600);
  const { backend, ...rest } = parse(readFileSync(join(folder, 'worker.yaml'), 'utf8'));
  t.strictSame(
    [Object.keys(backend), rest],
    [['command'], { worker_id: 'build-farm', idle_on_complete: '10m', collect_task_logs: false }],
  );
  t.match(await init(t, ['--out', folder]), { status: 1, stderr: /exists, and nothing was written/ });
});

t.test('printed, both files come as documents, without the value of a secret', async (t) => {
  const { stdout, stderr } = await init(t, ['--from', SAMPLE]);
  const [worker, settings] = parseAllDocuments(stdout).map((document) => document.toJS());
  t.equal(worker.worker_id, 'build-farm');
  t.strictSame(settings.environment.at(-1), { name: 'NPM_TOKEN' });
  t.notMatch(stdout + stderr, 'written-in-the-file');
  t.match(stderr, /NPM_TOKEN looks secret[^]*its own environment has FROM_HOST, NPM_TOKEN/);
  t.match(stderr, /does not pass on a runner's size.*8 GiB/);
});

t.test('a handoff-only default contract is offered, and written on request', async (t) => {
  t.match(await init(t, []), { stderr: /--require-handoff.*default_contract/ });
  const folder = scratch(t);
  await init(t, ['--require-handoff', '--out', folder]);
  const settings = loadSettings({ OZ_RUNTIME_CONFIG: join(folder, 'settings.yaml') });
  const presets = { contractFrom: (given) => ({ contract: readContract(given) }) };
  const { contract } = new ContractSelector(presets, settings).byDefault();
  t.strictSame([contract.require_handoff, contract.verifier.checks], [true, []]);
});

t.test('an id that the worker would refuse is refused', async (t) => {
  const refusal = { status: 2, stderr: /starts with "warp".*--worker-id/ };
  t.match(await init(t, ['--worker-id', 'warp-pool']), { ...refusal, stdout: /^$/ });
  t.match(await from(t, 'worker_id: warp-pool'), { status: 2 });
});

t.test('what cannot carry over is named', async (t) => {
  const direct =
    '\ufeffmax_concurrent_tasks: 0\r\nbackend:\r\n  direct:\r\n    setup_command: x\r\n    environment: [{name: A, value: null}]\r\n';
  const { settings, notes } = JSON.parse((await from(t, direct)).stdout);
  t.strictSame(settings, { environment: [{ name: 'A' }] });
  t.match(notes.join('\n'), /backend.direct.setup_command was left out[^]*had no limit[^]*engine: host/);
  t.match(await from(t, 'backend: {docker: {volumes: [/only-one]}}'), {
    status: 1,
    stderr: 'backend.docker.volumes[0] must be SOURCE',
  });
  t.match(await from(t, 'services: {}'), { status: 1, stderr: /not a worker's configuration/ });
});
