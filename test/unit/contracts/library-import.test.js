import t from 'tap';
import { offlineApp } from '../../support/offline-app.js';
import { bundleOf, checks, contract, libraryOf } from '../../support/library-fixtures.js';

const settings = { default_contract: 'fix', contract_rules: [] };
const { request, db, contracts } = await offlineApp(t, settings);
const { presets } = contracts;
const { save, exported, bringIn } = libraryOf(request);
const commandOf = (name) => presets.contractFrom(name).contract.verifier.checks[0].command;
const clear = () => void db.sql('DELETE FROM presets').run();
t.beforeEach(clear);

await t.test('a preview changes nothing, an import keeps the numbers, and a repeat adds nothing', async (t) => {
  const bundle = bundleOf({ 'fix@3': contract('ci@2') }, { 'ci@2': checks('two') });
  const { body } = await bringIn(bundle, '?preview=true');
  t.match(body, {
    applied: false,
    added: 2,
    effects: [/^default_contract names fix/],
    presets: [{ verifier: 'ci@2' }, { commands: [{ command: 'two' }] }],
  });
  t.same(await exported(), bundleOf());
  t.match((await bringIn(bundle, `?plan=${body.plan}`)).body, { applied: true, added: 2 });
  t.match((await bringIn(bundle)).body, { added: 0 });
  t.same(await exported(), bundle);
  const history = bundleOf({}, { 'ci@1': checks('one'), 'ci@2': checks('two') });
  t.has((await bringIn(history)).body, { added: 1, presets: [{ name: 'ci', version: 1 }] }, 'older versions fill in');
});

await t.test('a version that differs here comes in under another name, and its contracts follow it', async (t) => {
  await save('verifiers/ci', checks('ours'));
  await save('contracts/fix', contract('ci'));
  const bundle = bundleOf({ 'fix@1': contract('ci'), 'pinned@1': contract('ci@1') }, { 'ci@1': checks('theirs') });
  t.same((await bringIn(bundle)).body.effects, []);
  t.same(['fix', 'fix-imported', 'pinned'].map(commandOf), ['ours', 'theirs', 'theirs']);
  await save('verifiers/ci-imported', checks('edited'));
  t.equal((await bringIn(bundle)).body.added, 0);
});

await t.test('with `update` it becomes the latest version, and the preview says who is affected', async (t) => {
  await save('verifiers/ci', checks('ours'));
  await save('contracts/fix', contract('ci'));
  const bundle = bundleOf({ 'pinned@1': contract('ci@1') }, { 'ci@1': checks('theirs') });
  const { body } = await bringIn(bundle, '?update=true&preview=true');
  t.same(body.effects, ['The verifier ci changes from version 1 to version 2, also for contract fix.']);
  await save('verifiers/ci', checks('meanwhile'));
  t.equal((await bringIn(bundle, `?update=true&plan=${body.plan}`)).status, 409);
  await bringIn(bundle, '?update=true');
  t.same([commandOf('fix'), presets.find('contracts', 'pinned').content.verifier], ['theirs', 'ci@3']);
});

await t.test('a library whose old contract names a check that has since gone still moves', async (t) => {
  await save('verifiers/ci', checks('old'));
  await save('contracts/fix', contract('ci'));
  await save('verifiers/ci', { checks: [] });
  const bundle = await exported();
  t.equal((await bringIn(bundle)).body.added, 0);
  clear();
  t.equal((await bringIn(bundle)).body.added, 3);
  t.equal(commandOf('fix'), 'old');
});

await t.test('a bundle with any fault is refused whole, with the cause', async (t) => {
  await save('verifiers/here', checks('ours'));
  const before = await exported();
  const good = { 'good@1': checks('x') };
  const many = Object.fromEntries(Array.from({ length: 2001 }, (_, n) => [`v@${n + 1}`, {}]));
  for (const [bundle, detail] of [
    [{ ...bundleOf(), format_version: 2, novelty: 1 }, /newer oz-runtime/],
    [contract(), /not an exported library/],
    [null, /not an exported library/],
    [bundleOf({ 'a@1': contract('here@1') }, good), /^contracts\[0\].content.verifier .* not in the bundle/],
    [bundleOf({ 'a@1': { title: 'x' } }, good), /^contracts\[0\].content.objective is required/],
    [bundleOf({ 'a@1': null }, good), /must be an object/],
    [bundleOf({}, { ...good, 'good@01': checks('y') }), /^verifiers\[1\] has the name and version/],
    [bundleOf({}, { ...good, '../a@1': checks('y') }), /^verifiers\[1\].name/],
    [bundleOf({}, many), /limit of 2000/],
  ])
    t.match(await bringIn(bundle), { status: 400, body: { detail } });
  t.same(await exported(), before);
});

await t.test('a write that fails part of the way leaves nothing', async (t) => {
  db.sql(
    "CREATE TEMP TRIGGER fault BEFORE INSERT ON presets WHEN new.name = 'z' BEGIN SELECT raise(ABORT, 'x'); END",
  ).run();
  t.equal((await bringIn(bundleOf({ 'a@1': contract() }, { 'z@1': checks('x') }))).status, 500);
  db.sql('DROP TRIGGER fault').run();
  t.same(await exported(), bundleOf());
});

await t.test('the examples import, and each can be used', async (t) => {
  t.equal((await bringIn((await request('GET', '/v1/library/examples')).body)).body.added, 6);
  for (const { name } of presets.latest('contracts'))
    t.ok(presets.contractFrom(name).contract.constraints.length > 0, name);
});
