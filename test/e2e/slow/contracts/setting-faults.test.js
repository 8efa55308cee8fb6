import { join } from 'node:path';
import t from 'tap';
import { InProcessServer } from '../../../support/in-process-server.js';
import { offlineApp } from '../../../support/offline-app.js';
import { cli } from '../../../support/run-cli.js';
import { TOKEN } from '../../../support/server-client.js';

const titled = (more) => ({ title: 'A contract', objective: 'It is done', ...more });
const checks = (id) => ({ checks: [{ id, command: 'true' }] });
const PROVED = { verifier: 'ci', criteria: [{ id: 'green', description: 'Tests pass', check: 'unit' }] };

await t.test('each preset that the settings lack is named, with what may have been meant', async (t) => {
  const { contracts, foundation, request } = await offlineApp(t);
  const save = (kind, name, content) => contracts.presets.save(kind, name, content, 'test');
  await save('verifiers', 'ci', checks('unit'));
  await save('contracts', 'careful', titled(PROVED));
  await save('verifiers', 'ci', checks('renamed'));
  await save('contracts', 'fix-and-prove', titled());
  const faults = async (written) => {
    foundation.settings.required_contract = written;
    return (await request('GET', '/v1/status')).body.preset_faults;
  };
  for (const [written, fault] of [
    ['carefull', ' names the contract "carefull", which is not saved (did you mean "careful"?).'],
    ['something-else', ' names the contract "something-else", which is not saved.'],
    ['ci', ' names the contract "ci", which is not saved (only a verifier has that name).'],
    ['careful@2', ' names version 2 of the contract "careful", which is not saved (the latest is 1).'],
    [titled({ verifier: 'cj' }), '.verifier names the verifier "cj", which is not saved (did you mean "ci"?).'],
    ['careful', " names careful@1, whose criteria[0].check must be the id of one of the verifier's checks."],
    [
      'Fix and prove',
      ` must be a contract written out, or a preset's name of letters, digits and . _ - (did you mean "fix-and-prove"?).`,
    ],
  ]) {
    t.strictSame(await faults(written), [`required_contract${fault}`]);
  }
  for (const written of [' Fix-And-Prove@v1', JSON.stringify(titled({ ...PROVED, verifier: 'ci@1' }))])
    t.strictSame(await faults(written), []);
});

await t.test('a fault that no preset can mend stops the start, even behind a missing preset', async (t) => {
  const required_contract = titled({ verifier: 'absent', constraints: [{ id: 'a', description: 'b', hard: true }] });
  await t.rejects(offlineApp(t, { required_contract }), /required_contract\.constraints\[0\]\.rule is required/);
  await t.rejects(offlineApp(t, { required_contract: '{"title":' }), /required_contract must be .* valid JSON/);
});

await t.test('/readyz and doctor show a missing preset until it is saved', async (t) => {
  const h = await InProcessServer.start({
    default_contract: 'careful',
    contract_rules: [{ worker_id: 'east', contract: titled(PROVED) }],
  });
  t.teardown(() => h.close(t.passing()));
  const readiness = () => h.request('GET', '/readyz', { token: null });
  const save = (path, body) => h.request('POST', `/v1/presets/${path}`, { body });
  // The host engine needs nothing outside this test's folder.
  const doctor = async (env) => {
    const local = { OZ_RUNTIME_CONFIG: join(h.folder, 'settings.yaml'), OZ_RUNTIME_ENGINE: 'host' };
    const { checks } = JSON.parse((await cli(['doctor', '--json'], { env: { ...local, ...env } })).stdout);
    return checks.filter(({ name }) => name === 'presets' || name === 'settings').slice(-2);
  };
  const bothMissing = [
    { result: 'fail', detail: /^default_contract names the contract "careful"/, fix: /Save the preset/ },
    { result: 'fail', detail: /^contract_rules\[0\]\.contract\.verifier names the verifier "ci"/ },
  ];
  const mended = [{ name: 'settings' }, { name: 'presets', result: 'ok' }];
  const noDatabase = { OZ_RUNTIME_DATA_DIR: join(h.folder, 'elsewhere') };

  const remote = { OZ_RUNTIME_URL: h.url, OZ_RUNTIME_TOKEN: TOKEN, ...noDatabase };

  t.match(await readiness(), { status: 503, body: { detail: /"careful".*"ci".*Save the preset/ } });
  t.equal((await h.request('GET', '/healthz')).status, 200);
  t.match(await doctor(remote), bothMissing, 'from the server');
  t.match(await doctor(noDatabase), bothMissing, 'before the first start');

  await save('contracts/careful', titled());
  t.notMatch((await readiness()).body.detail, /careful/);
  await save('verifiers/ci', checks('unit'));
  t.equal((await readiness()).status, 200);
  t.match(await doctor(remote), mended);
  t.equal((await doctor({ ...remote, OZ_RUNTIME_TOKEN: 'wrong' })).length, 1, 'what is not known is not claimed');

  await h.stop();
  t.match(await doctor(), mended, 'from the database');
  t.match((await doctor({ OZ_RUNTIME_DEFAULT_CONTRACT: 'carefull' }))[1], { result: 'fail', detail: /mean "careful"/ });
  t.match(await doctor({ OZ_RUNTIME_REQUIRED_CONTRACT: '{"title":"A"}' }), [
    { name: 'settings', result: 'fail', detail: 'required_contract.objective is required.' },
  ]);

  await h.boot();
  await save('verifiers/ci', checks('renamed'));
  await h.stop();
  await h.boot();
  t.match((await readiness()).body.detail, /criteria\[0\]\.check/, "a verifier's change does not stop the next start");
});
