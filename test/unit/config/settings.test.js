import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '#src/config/settings.js';
import { limitsFor } from '#src/runs/sandboxes/shapes.js';
import { withCurrentTable } from '../../../scripts/settings-table.js';

const file = join(t.testdir({ secret: '\ufefffrom-a-file\r\n' }), 'settings.yaml');
const GiB = 2 ** 30;
function load(yaml, env) {
  writeFileSync(file, yaml);
  return loadSettings({ OZ_RUNTIME_CONFIG: file, ...env });
}

t.hasStrict(
  loadSettings({}),
  {
    listen: { host: '127.0.0.1', port: 8080 },
    engine: 'docker',
    standbys: 2,
    pull_policy: 'always',
    run_timeout: 8 * 3_600_000,
    retention: 30 * 86_400_000,
  },
  'the defaults',
);

t.hasStrict(
  load('\ufeffmax_runs: 3\r\nstandbys: 5\r\nPull-Policy: IfNotPresent  \r\ncpus:\r\n', {
    OZ_RUNTIME_STANDBYS: ' 0 ',
    OZ_RUNTIME_MEMORY: '4g',
    OZ_RUNTIME_RUN_TIMEOUT: '1h30m',
    OZ_RUNTIME_TOKEN: '',
  }),
  { max_runs: 3, standbys: 0, pull_policy: 'if-not-present', memory: 4 * GiB, run_timeout: 5_400_000, tokens: [] },
  'a file as people save it works, and the environment wins',
);

t.strictSame(
  load(
    'environment:\n- {name: MODE, value: 0755}\n- {name: FLAG, value: no}\n- {name: EMPTY, value: ""}\n- {name: KEPT}',
    { KEPT: 'inherited' },
  ).environment,
  { MODE: '0755', FLAG: 'no', EMPTY: '', KEPT: 'inherited' },
  'variables are literal or inherited',
);

t.strictSame(
  load(
    `tokens:\n- {name: a, scope: read, token_file: ${join(file, '../secret')}}\n- {name: b, scope: Dispatch, token_env: OZ_RUNTIME_WORKER}`,
    { OZ_RUNTIME_WORKER: 'from-env' },
  ).tokens,
  [
    { name: 'a', scope: 'read', token: 'from-a-file' },
    { name: 'b', scope: 'dispatch', token: 'from-env' },
  ],
);

t.equal(load('# Settings\rrequired_contract: policy\r').required_contract, 'policy', 'lines may end in CR');

await t.test('a misspelt key or a bad value is refused by name', async (t) => {
  const refused = [
    ['max_run: 3', {}, /settings.yaml: max_run is not known/],
    ['', { OZ_RUNTIME_MAX_RUN: '3' }, /^OZ_RUNTIME_MAX_RUN is not known/],
    ['', { OZ_RUNTIME_RUN_TIMEOUT: '30' }, /^OZ_RUNTIME_RUN_TIMEOUT must be a duration with units/],
    ['', { OZ_RUNTIME_VOLUMES: '/a:/b' }, /^OZ_RUNTIME_VOLUMES is a list/],
    ['memory: 4', {}, /memory must be a size .* at least 6 MiB/],
    ['max_runs: 0', {}, /max_runs must be a whole number from 1/],
    ['listen: 8080', {}, /listen must be a host and a port/],
    ['pull_policy: sometimes', {}, /pull_policy must be one of always, if-not-present, never/],
    ['sizes:\n- {image: a, memry: 1g}', {}, /sizes\[0\].memry is not known/],
    ['volumes: [/only-one-side]', {}, /volumes\[0\] must be SOURCE:\/TARGET/],
    ['environment: [{name: ABSENT}]', {}, /environment\[0\]: ABSENT has no value/],
    ['tokens: [{name: a, scope: read}]', {}, /tokens\[0\] needs exactly one of/],
    ['token: same\nread_token: same', {}, /"admin" and "read" must differ/],
    ['tls_cert: a.pem', {}, /tls_cert and tls_key/],
    ['image_mappings: [{from: docker.io, to: "Not An Image"}]', {}, /image_mappings\[0\]/],
    ['standbys: 1\nstandbys: 2', {}, /line 2, column 1: Map keys must be unique/],
    ['standbys: 1\nStandbys: 2', {}, /standbys is set twice/],
    ['token: "hunter2', {}, /^(?!.*hunter2).*line 1/s],
    ['- a list', {}, /must be a mapping/],
    [Buffer.from('\ufeffmax_runs: 3', 'utf16le'), {}, /as UTF-8/],
  ];
  for (const [yaml, env, message] of refused) t.throws(() => load(yaml, env), { message });
});

await t.test("a run's limits are its own, or a matching size's, or the default", async (t) => {
  const settings = load(
    'cpus: 1\nsizes:\n- {image: "corp.example/*", metadata: {Team: ml}, memory: 32g}\n- {image: ubuntu, cpus: 4}',
  );
  const limits = (request, engine = 64 * GiB) => limitsFor({ image: 'debian', ...request }, settings, engine);
  t.strictSame(limits({}), { memory: 8 * GiB, cpus: 1 });
  t.strictSame(limits({}, 4 * GiB), { memory: 3 * GiB, cpus: 1 });
  t.strictSame(limits({ image: 'corp.example/a/b:1', metadata: { team: 'ml' } }), { memory: 32 * GiB, cpus: 1 });
  t.strictSame(limits({ image: 'corp.example/a/b:1', metadata: { team: 'web' } }), { memory: 8 * GiB, cpus: 1 });
  t.strictSame(limits({ image: 'ubuntu:22.04', memory: GiB }), { memory: GiB, cpus: 4 });
});

await t.test('the reference page matches the schema', async (t) => {
  const page = readFileSync(new URL('../../../docs/settings.md', import.meta.url), 'utf8');
  t.equal(page, withCurrentTable(page), 'if not, run `node scripts/settings-table.js`');
  const examples = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, yaml]) => yaml);
  t.ok(examples.length > 0);
  for (const yaml of examples)
    t.doesNotThrow(() =>
      load(yaml, { HTTPS_PROXY: 'http://proxy', WORKER_TOKEN: 'a', NEXT_WORKER_TOKEN: 'b', SCRAPE_TOKEN: 'c' }),
    );
});
