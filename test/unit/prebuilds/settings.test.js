import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '#src/config/settings.js';
import { Variables } from '#src/prebuilds/variables.js';

const WEB = { name: 'web', environment_id: 'E1', image: 'node:22', repos: ['https://github.com/acme/web.git'] };
const folder = t.testdir({ token: '\ufeffghs_from_a_file\r\n', empty: '\n' });

function load(settings, env) {
  const file = join(folder, 'settings.yaml');
  writeFileSync(file, typeof settings === 'string' ? settings : JSON.stringify(settings));
  return loadSettings({ OZ_RUNTIME_CONFIG: file, ...env });
}
const loadOne = (fields, env) => load({ prebuilds: [{ ...WEB, ...fields }] }, env).prebuilds[0];

t.test('a prebuild is checked, refreshed hourly and serves for a day, unless it says otherwise', async (t) => {
  t.hasStrict(loadOne({}), { access: 'checked', refresh: 3_600_000, max_age: 86_400_000, setup: [] });
  t.hasStrict(loadOne({ refresh: '2d', access: ' Shared ' }), { access: 'shared', max_age: 4 * 86_400_000 });
});

t.test('a fault is named by its field', async (t) => {
  for (const [fields, message] of [
    [{ name: '../x' }, /prebuilds\[0\]\.name must be/],
    [{ repos: ['https://me:secret@github.com/acme/web.git'] }, /repos\[0\] must be an https URL with no credentials/],
    [{ repos: ['git@github.com:acme/web.git'] }, /repos\[0\] must be an https URL/],
    [{ repos: ['https://github.com/acme/..'] }, /repos\[0\] must be an https URL/],
    [{ repos: ['https://a.example/x/web.git', 'https://a.example/y/web/'] }, /two repos .* one folder/],
    [{ repos: [] }, /needs the environment's repos/],
    [{ refresh: '2h', max_age: '1h' }, /max_age that is longer/],
    [{ set_up: ['make'] }, /set_up is not known/],
    [{ environment: [{ name: 'A', value: 'a', value_file: 'b' }] }, /environment\[0\] needs only one of/],
    [{ environment: [{ name: 'UNSET' }] }, /UNSET has no value/],
  ])
    t.throws(() => loadOne(fields), { message }, JSON.stringify(fields));
  t.throws(() => load({ prebuilds: [WEB, { ...WEB, name: 'WEB', environment_id: 'E2' }] }), /\[1\] has the name/);
  t.throws(
    () => load({ prebuilds: [WEB, { ...WEB, name: 'b', image: 'docker.io/library/node:22' }] }),
    /and the image/,
  );
  t.throws(() => load({ prebuilds: [WEB], volumes: ['shared:/workspace/'] }), /a mount on \/workspace/);
});

t.test("a run's update has its own token and no secret of the prebuild", async (t) => {
  const environment = [
    { name: 'GITHUB_ACCESS_TOKEN', value: 'ghs_of_the_prebuild', secret: 'false' },
    { name: 'LICENCE', value_file: join(folder, 'token') },
    { name: 'NPM_TOKEN' },
    { name: 'REGISTRY', value: 'https://npm.example/team/' },
  ];
  const settings = load({ prebuilds: [{ ...WEB, environment }] }, { NPM_TOKEN: 'npm_inherited' });
  const [prebuild] = settings.prebuilds;
  const given = (token) => Object.fromEntries(Variables.withRunToken(prebuild, settings, token).environment());
  t.strictSame(given('ghs_of_the_run'), {
    REGISTRY: 'https://npm.example/team/',
    GITHUB_ACCESS_TOKEN: 'ghs_of_the_run',
  });
  t.strictSame(given(undefined), { REGISTRY: 'https://npm.example/team/' });
});

t.test(
  "a build may not write the prebuild's secrets to files, but may write ordinary development values",
  async (t) => {
    const environment = [
      { name: 'LICENCE', value_file: join(folder, 'token') },
      { name: 'NPM_TOKEN', value: 'npm_0123456789abcdef' },
      { name: 'PIN', value: '1234', secret: 'true' },
      { name: 'REGISTRY', value: 'https://npm.example/team/' },
      { name: 'POSTGRES_PASSWORD', value: 'postgres' },
      { name: 'JWT_SECRET', value: 'test' },
      { name: 'NEXTAUTH_URL', value: 'http://localhost:3000' },
      { name: 'DATABASE_URL', value: 'postgres://postgres:postgres@localhost/dev' },
    ];
    const forEveryRun = [{ name: 'SHARED_TOKEN', value: 'every-run-has-this-one' }];
    const settings = load({ prebuilds: [{ ...WEB, environment }], environment: forEveryRun });
    const forbidden = Variables.own(settings.prebuilds[0], settings).forbiddenText();
    t.strictSame(
      [...forbidden].map(([name, [first]]) => `${name} ${first}`),
      [
        'LICENCE ghs_from_a_file',
        'NPM_TOKEN npm_0123456789abcdef',
        'PIN 1234',
        'DATABASE_URL postgres://postgres:postgres@localhost/dev',
      ],
    );
    t.notOk([...forbidden.values()].flat().includes('postgres'));
  },
);

t.test('a value_file is read when it is used, and must hold a value', async (t) => {
  for (const [name, message] of [
    ['missing', /^A: cannot read .*missing/],
    ['empty', /^A: .*empty is empty/],
  ]) {
    const settings = load({ prebuilds: [{ ...WEB, environment: [{ name: 'A', value_file: join(folder, name) }] }] });
    t.throws(() => Variables.own(settings.prebuilds[0], settings), { message });
  }
});
