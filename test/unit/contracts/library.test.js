import t from 'tap';
import { hardRules } from '#src/contracts/rules/hard-rules.js';
import { offlineApp } from '../../support/offline-app.js';
import { bundleOf, checks, contract, libraryOf } from '../../support/library-fixtures.js';

const { request, contracts, app } = await offlineApp(t, { read_token: 'reader', public_url: 'https://oz.example/' });
const { save, exported } = libraryOf(request);
const post = (path, body, token) => request('POST', path, { body, token });
const open = (path, headers) => request('GET', path, { token: null, headers });

await t.test('each save is a new version, and any version can be loaded or named', async (t) => {
  t.match(await save('verifiers/ci', checks('one')), { status: 201, body: { version: 1, saved_by: 'admin' } });
  t.match(await save('verifiers/CI', checks('two')), { body: { name: 'ci', version: 2 } });
  await save('contracts/fix', contract('ci@1'));
  await save('contracts/fix', contract('ci'));
  for (const path of ['ci@1', 'ci@v1', 'ci?version=1']) {
    const { body } = await request('GET', `/v1/presets/verifiers/${path}`, { token: 'reader' });
    t.same([body.content, body.versions.map(({ version }) => version)], [checks('one'), [2, 1]]);
  }
  const commandOf = (name) => contracts.presets.contractFrom(name).contract.verifier.checks[0].command;
  t.same([commandOf('fix@1'), commandOf('fix')], ['one', 'two']);
  t.match((await request('GET', '/v1/presets/verifiers')).body.presets, [
    { name: 'ci', version: 2, used_by: ['contract fix'] },
  ]);
  t.match(await request('GET', '/v1/presets/verifiers/ci@3'), { status: 404, body: { detail: /latest is 2/ } });
  t.match(await request('GET', '/v1/presets/contracts/ci'), { status: 404, body: { field: 'name' } });
});

await t.test('saves at once get a version each, and `after` lets only one through', async (t) => {
  const five = (path) => Promise.all([1, 2, 3, 4, 5].map((n) => save(path, checks(`echo ${n}`))));
  t.same((await five('verifiers/raced')).map(({ body }) => body.version).sort(), [1, 2, 3, 4, 5]);
  t.same((await five('verifiers/raced?after=5')).map(({ status }) => status).sort(), [201, 409, 409, 409, 409]);
});

await t.test('a bad save names the field, and keeps nothing', async (t) => {
  const before = await exported();
  for (const [path, body, field] of [
    ['contracts/a b', contract(), 'name'],
    ['contracts/a@2', contract(), 'name'],
    ['contracts/a', { ...contract(), constrains: [] }, 'constrains'],
    ['contracts/a', contract('absent'), 'verifier'],
    ['verifiers/a', { checks: [{ id: 'a', command: 'x', timeout: '5' }] }, 'checks[0].timeout'],
  ])
    t.match(await save(path, body), { status: 400, body: { field } }, field);
  for (const path of ['/v1/presets/contracts/a', '/v1/library', '/v1/shares'])
    t.equal((await post(path, {}, 'reader')).status, 403);
  t.same(await exported(), before);
});

await t.test(
  'validation finds every fault of a draft, and warns of contracts that a verifier would break',
  async (t) => {
    const criteria = Array.from({ length: 12 }, () => ({ id: 'same', description: '' }));
    const { body } = await post('/v1/validate/contracts', { ...contract(), criteria }, 'reader');
    t.equal(body.faults.filter(({ message }) => message === 'must not be blank').length, 12);
    t.equal(body.faults.filter(({ message }) => /already the id/.test(message)).length, 11);
    t.match((await post('/v1/validate/contracts', { ...contract(), criteria: [null] })).body, { valid: false });
    for (const [change, message] of [
      [{ title: 'a\0' }, /NUL/],
      [{ criteria: Array(20_000).fill({}) }, /more than 64 items/],
    ])
      t.match((await post('/v1/validate/contracts', { ...contract(), ...change })).body.faults, [{ message }]);
    const renamed = { checks: [{ id: 'other', command: 'x' }] };
    t.match((await post('/v1/validate/verifiers?name=ci', renamed)).body, {
      valid: true,
      warnings: [/^contract fix needs the check unit/],
    });
  },
);

await t.test('a share is the bundle as it was, with no token, until it is revoked', async (t) => {
  const { status, body } = await post('/v1/shares', { contracts: ['fix@1'] });
  t.equal(status, 201);
  t.match(body.url, /^https:\/\/oz\.example\/s\/[0-9a-f]{40}$/);
  await save('contracts/fix', contract());
  const path = new URL(body.url).pathname;
  const shared = bundleOf({ 'fix@1': contract('ci@1') }, { 'ci@1': checks('one') });
  for (const spelling of [path, `${path}/`, `${path}?utm_source=chat`]) t.same((await open(spelling)).body, shared);
  t.same((await open(`${path}?format=json`, { accept: 'text/html' })).body, shared);
  t.match((await request('GET', '/v1/shares')).body.shares, [
    { url: body.url, contracts: ['fix@1'], verifiers: ['ci@1'] },
  ]);
  t.equal((await open('/v1/shares')).status, 401);

  t.equal((await request('DELETE', `/v1/shares/${body.id}`, { token: 'reader' })).status, 403);
  t.equal((await request('DELETE', `/v1/shares/${body.id}`)).status, 204);
  for (const accept of ['text/html', '*/*']) t.match(await open(path, { accept }), { status: 404, text: /revoked/ });
  t.same((await open(`/s/${(await post('/v1/shares')).body.id}`)).body, await exported());
  t.equal((await post('/v1/shares', { contracts: [] })).status, 409, 'an empty choice is not the whole library');
});

await t.test("a share's page shows text as text, and allows nothing", async (t) => {
  await save('contracts/marked', { title: '<b>bold</b>', objective: 'a & b', verifier: checks('echo "<i>"\u202e\r') });
  const { body } = await post('/v1/shares', { contracts: ['marked'] });
  const { text, headers } = await open(`/s/${body.id}`, { accept: 'text/html' });
  t.match(text, '&lt;b&gt;bold&lt;/b&gt;');
  t.match(text, '&lt;i&gt;&quot;&lt;U+202E&gt;&lt;U+000D&gt;');
  t.notMatch(text, /admin|<b>|<i>|fix@/);
  t.match(headers, {
    'content-security-policy': /^default-src 'none'; style-src 'sha256-/,
    'referrer-policy': 'no-referrer',
    'x-robots-tag': /noindex/,
    'cache-control': 'no-store',
  });
});

await t.test("the spec has the contract's own schema", async (t) => {
  const { components, paths } = app.swagger();
  t.same(components.schemas.Contract.required, ['title', 'objective']);
  t.match(paths['/v1/presets/contracts/{name}'].post.requestBody.content['application/json'].schema.$ref, /Contract$/);
});

const TEXT = {
  title: 'Careful',
  objective: 'Nothing breaks',
  constraint_engine: 'text',
  constraints: [
    {
      id: 'a',
      description: 'No network and no installs',
      hard: true,
      allow_hosts: ['example.com'],
      allow_commands: ['npm ci'],
    },
    { id: 'a.deny_install', description: 'Be kind', hard: true, allow_hosts: ['example.org'] },
    { id: 'soft', description: 'Delete nothing', allow_commands: ['rm -r a'] },
    { id: 'typed', description: 'Delete nothing', rule: 'read_only' },
  ],
};
const enforced = (written) => hardRules(contracts.presets.readContract(written)).map(({ rule }) => rule);

await t.test('a reader sees the inferred rules, and which description matches nothing', async (t) => {
  const { body } = await post('/v1/rules/infer', { contract: TEXT }, 'reader');
  t.hasStrict(body.constraints, [
    { rules: ['deny_network', 'deny_install'], hard: true, inferred: true, unmatched: false },
    { unmatched: true },
    { rules: ['deny_destructive_bash'], hard: false },
    { rules: ['read_only'], hard: true, inferred: false },
  ]);
  t.strictSame((await post('/v1/rules/infer', { constraints: TEXT.constraints })).body, body);
  t.equal((await post('/v1/rules/infer', {})).status, 400);
  t.hasStrict((await post('/v1/rules/infer', { contract: { ...TEXT, title: '' } })).body, { field: 'contract.title' });
});

await t.test('a migration keeps every rule, names what it could not keep, and is counted once', async (t) => {
  await contracts.presets.save('contracts', 'careful', TEXT, 'admin');
  t.equal((await post('/v1/rules/migrate', { contract: 'careful' }, 'reader')).status, 403);
  const { body } = await post('/v1/rules/migrate', { contract: 'careful' });
  t.strictSame(body.saved, { name: 'careful', version: 2 });
  t.strictSame(contracts.presets.find('contracts', 'careful').content, body.contract);
  t.strictSame(enforced(body.contract), ['deny_network', 'deny_install', 'read_only']);
  t.strictSame(enforced(TEXT), enforced(body.contract));
  t.strictSame(
    body.contract.constraints.map(({ id }) => id),
    ['a', 'a.deny_install2', 'a.deny_install', 'soft', 'typed'],
  );
  t.strictSame(body.contract.constraints[0].allow_hosts, ['example.com']);
  t.strictSame(
    body.contract.constraints.map(({ allow_commands }) => allow_commands),
    [undefined, ['npm ci'], undefined, undefined, undefined],
  );
  t.match(body.unmigrated, [
    { reason: /example\.org/ },
    { id: 'a.deny_install', reason: /now soft/ },
    { id: 'soft', reason: /allow_commands \(rm -r a\) were left out/ },
    { id: 'soft', reason: /is soft.*give it a rule: deny_destructive_bash/ },
  ]);

  t.hasStrict((await post('/v1/rules/migrate', { contract: 'careful' })).body, { changed: false, saved: null });
  t.equal(contracts.telemetry.overall().migrations, 1);
  t.hasStrict((await post('/v1/rules/migrate', { contract: TEXT })).body, { contract: body.contract, saved: null });
  t.hasStrict((await post('/v1/rules/migrate', { contract: 'missing' })).body, { status: 400, field: 'contract' });

  const many = Array.from({ length: 40 }, (_, index) => ({ ...TEXT.constraints[0], id: `c${index}` }));
  t.match(
    (await post('/v1/rules/migrate', { contract: { ...TEXT, constraints: many } })).body.detail,
    /64.*own constraint/,
  );
});
