import { readFileSync } from 'node:fs';
import t from 'tap';
import { bundleOf, checks, contract, libraryOf } from '../../support/library-fixtures.js';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { offlineApp } from '../../support/offline-app.js';
import { inspect, launch, nextFrame, region, sees, signedIn, signIn } from './browser.js';

const READ = 'read-token-for-tests';
const [oz, browser] = await Promise.all([Harness.start(t, { read_token: READ }), launch(t)]);
const { save, exported } = libraryOf((...args) => oz.request(...args));
const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const group = (page, name) => page.getByRole('group', { name, exact: true });
const field = (scope, name) => scope.getByLabel(name, { exact: true });
const upload = (page, content) =>
  field(page, "A bundle's file").setInputFiles({
    name: 'bundle.json',
    mimeType: 'application/json',
    buffer: Buffer.from(content),
  });

await t.test('an empty library offers the examples, whose commands are shown before they come in', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/library`);
  await sees(page, 'The library is empty');
  await inspect(t, page, 'library-empty');
  await page.getByRole('link', { name: 'Look at the examples' }).click();
  await sees(page, 'python3 -m pytest -q');
  t.same(await exported(), bundleOf());
  await press(page, 'Import 6 versions');
  await page.getByRole('link', { name: 'See the library' }).click();
  await sees(page, 'read-only-review');
});

await t.test('a contract is written in the form, kept as a draft, checked as it is typed, and saved', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/library/contracts`);
  await field(page, 'Title').fill('Tidy <b>up</b>');
  for (const noun of ['check', 'check', 'criterion', 'constraint']) await press(page, `Add ${noun}`);
  // A new row takes the focus in the next frame, and would get the text that is meant for another field.
  await nextFrame(page);
  await field(group(page, 'Check 2'), 'Id').fill('check-1');
  await sees(group(page, 'Check 2'), 'already the id of an earlier one');
  await page.reload();
  t.equal(await field(page, 'Title').inputValue(), 'Tidy <b>up</b>');
  await sees(group(page, 'Check 2'), 'already the id of an earlier one');
  await press(page, 'Save as version 1');
  await sees(group(page, 'Check 1'), 'must not be blank');
  await inspect(t, page, 'editor-faults');

  await press(page, 'Remove check 2');
  await field(page, 'Name').fill('Tidy');
  await field(page, 'Objective').fill('It is tidy');
  await field(page, 'Budget in US dollars').pressSequentially('2.05');
  await field(page, 'Command').fill('make check');
  await field(group(page, 'Criterion 1'), 'Description').fill('It builds');
  await field(page, 'Proved by').selectOption('check-1');
  await field(group(page, 'Constraint 1'), 'Description').fill('Stay offline');
  await field(page, 'Rule').selectOption('deny_network');
  await field(page, 'Allowed hosts').pressSequentially('a.example, b.example');
  await field(page, 'Verifier').selectOption('node-ci');
  await sees(page, 'npm run lint --if-present');
  await field(page, 'Verifier').selectOption('');
  await sees(page, /^Valid$/);
  await press(page, 'Save as version 1');
  await sees(page, 'Saved as version 1');
  t.strictSame((await oz.get('/v1/presets/contracts/tidy')).content, {
    title: 'Tidy <b>up</b>',
    objective: 'It is tidy',
    budget_usd: 2.05,
    verifier: { checks: [{ id: 'check-1', command: 'make check' }] },
    criteria: [{ id: 'criterion-1', description: 'It builds', check: 'check-1' }],
    constraints: [
      {
        id: 'constraint-1',
        description: 'Stay offline',
        rule: 'deny_network',
        allow_hosts: ['a.example', 'b.example'],
      },
    ],
  });
  await page.goto('/library/contracts');
  t.equal(await field(page, 'Title').inputValue(), '', 'the draft is gone');
});

await t.test('the raw JSON and the form follow each other, and any version can be loaded', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/library/verifiers/go-ci`);
  await page.getByText('Advanced').click();
  const raw = field(page, 'Raw JSON');
  await field(group(page, 'Check 1'), 'Command').fill('go test -race ./...');
  t.match(await raw.inputValue(), 'go test -race');
  await raw.fill('{"checks": [');
  await page.reload();
  await sees(page, 'It is not valid JSON: line 1, column');
  t.equal(await raw.inputValue(), '{"checks": [');
  await raw.fill('{"checks": [1]}');
  await sees(page, 'checks must be a list of objects');
  await raw.fill(JSON.stringify({ ...checks('make\u202e'), chekcs: [] }));
  await sees(page, 'is not known; check its spelling');
  await sees(page, '<U+202E>');
  await inspect(t, page, 'editor-verifier');
  await raw.fill(JSON.stringify(checks('make')));
  t.equal(await field(page, 'Command').inputValue(), 'make');

  await save('verifiers/go-ci', checks('by someone else'));
  await press(page, 'Save as version 2');
  await sees(page, 'Version 2 was saved after this draft began');
  await page.getByRole('link', { name: 'its changes' }).click();
  await sees(page, 'You have a draft');
  t.equal(await field(page, 'Command').inputValue(), 'by someone else');
  await page.getByRole('link', { name: 'Save or discard it' }).click();
  await press(page, 'Save as version 3');
  await sees(page, 'Saved as version 3');
  await page.getByRole('link', { name: /^v1 / }).click();
  await sees(page, 'verifier v1');
  t.equal(await field(group(page, 'Check 1'), 'Command').inputValue(), 'go test ./...');
});

await t.test('inferred rules are shown, one that matches nothing is flagged, and one action migrates', async (t) => {
  const constraints = [
    { id: 'plain', description: 'Do not install packages', hard: true },
    { id: 'vague', description: 'Be polite', hard: true },
  ];
  await save('contracts/worded', { ...contract('node-ci@1'), constraint_engine: 'text', constraints });
  const page = await signedIn(t, browser, `${oz.url}/library/contracts/worded`);
  await sees(group(page, 'Constraint 1'), /Inferred:\s*deny_install/);
  await sees(group(page, 'Constraint 2'), 'No rule matches');
  await inspect(t, page, 'editor-inferred');
  await press(page, 'Migrate to typed rules');
  await sees(page, 'and saved as version 2');
  await sees(page, 'vague: No rule matches');
  t.equal(await field(group(page, 'Constraint 1'), 'Rule').inputValue(), 'deny_install');

  await field(page, 'Engine').selectOption('text');
  await press(page, 'Migrate to typed rules');
  await sees(page, 'in the draft');
  page.once('dialog', (dialog) => dialog.accept());
  await press(page, 'Discard');
  t.ok(await page.getByRole('button', { name: 'Save as version 3' }).isDisabled());
});

await t.test('chosen presets are exported, and shared by a link that is copied, opened and revoked', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/library`);
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await field(page, 'Choose the contract fix-and-prove').check();
  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Export 1')]);
  t.same(JSON.parse(readFileSync(await download.path(), 'utf8')), await oz.get('/v1/library?contracts=fix-and-prove'));

  await press(page, 'Share 1');
  await press(page, 'Make the link');
  const dialog = page.getByRole('dialog');
  await press(dialog, 'Copy the link');
  const { url } = (await oz.get('/v1/shares')).shares[0];
  await eventually(
    'the link is copied',
    async () => (await page.evaluate(() => navigator.clipboard.readText())) === url,
  );
  await inspect(t, page, 'share-dialog');
  const [shared] = await Promise.all([
    page.context().waitForEvent('page'),
    dialog.getByRole('link', { name: 'Open' }).click(),
  ]);
  await sees(shared, 'npm run lint --if-present');
  await inspect(t, shared, 'share-page');
  await page.bringToFront();
  await press(page, 'Done');
  await inspect(t, page, 'library');
  page.once('dialog', (asked) => asked.accept());
  await press(page, 'Revoke');
  await sees(page, 'Nothing is shared');
  t.equal((await shared.reload()).status(), 404);
});

await t.test('an import shows hidden characters, and changes a name in use only when asked', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/library/import`);
  await upload(page, JSON.stringify({ ...bundleOf(), format_version: 9 }));
  await sees(page, 'newer oz-runtime');
  await upload(
    page,
    `\ufeff${JSON.stringify(bundleOf({ 'theirs@1': contract('node-ci@1') }, { 'node-ci@1': checks('echo <b>\u202e\r') }))}`,
  );
  await sees(page, 'echo <b><U+202E><U+000D>');
  await sees(page, 'comes in as node-ci-imported@1');
  await page.getByLabel('Rename nothing').click();
  await sees(page, 'changes from version 1 to version 2, also for contract fix-and-prove');
  await inspect(t, page, 'import');
  await save('verifiers/node-ci', checks('meanwhile'));
  await press(page, 'Import 2 versions');
  await sees(page, 'has changed since the preview');
  await sees(page, 'changes from version 2 to version 3');
  await press(page, 'Import 2 versions');
  await sees(page, 'Imported 2 versions');
  t.equal((await oz.get('/v1/presets/contracts/theirs')).content.verifier, 'node-ci@3');
});

await t.test("the browser reads another runtime's link, and may read nothing else there", async (t) => {
  const other = await offlineApp(t);
  const origin = await other.app.listen({ host: '127.0.0.1', port: 0 });
  await libraryOf(other.request).save('verifiers/far', checks('echo from afar'));
  const { id } = (await other.request('POST', '/v1/shares')).body;
  const page = await browser.newPage();
  await page.goto(`${oz.url}/library`);
  await signIn(page);
  await page.getByRole('link', { name: 'Import' }).click();
  for (const [path, text] of [
    ['/healthz', "not a share's link"],
    ['/s/absent', 'revoked'],
    [`/s/${id}/`, 'echo from afar'],
  ]) {
    await field(page, "Or a share's link").fill(origin + path);
    await press(page, 'Preview');
    await sees(page, text);
  }
  await press(page, 'Import 1 version');
  await sees(page, 'Imported 1 version');
  await t.rejects(page.evaluate((url) => fetch(url, { mode: 'no-cors' }), `${origin}/healthz`));
  await page.close();
});

await t.test('the read token can look and export, and is offered no change', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/library`, READ);
  await page.getByRole('link', { name: 'tidy' }).waitFor();
  t.same(await page.getByRole('main').getByRole('button').allInnerTexts(), ['Export all']);
  await page.getByRole('link', { name: 'tidy' }).click();
  await region(page, 'Versions').waitFor();
  t.notOk(await field(page, 'Title').isEditable());
  t.same(await page.getByRole('main').getByRole('button').allInnerTexts(), ['Export']);
  await inspect(t, page, 'editor-read-only');
});
