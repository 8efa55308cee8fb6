import t from 'tap';
import { bundleOf, libraryOf, STRICT } from '../../support/library-fixtures.js';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';
import { inspect, launch, nextFrame, region, sees, signedIn, visit } from './browser.js';

const [{ app, request, dispatch }, browser] = await Promise.all([offlineApp(t), launch(t)]);
const url = await app.listen({ host: '127.0.0.1', port: 0 });
const { save } = libraryOf(request);
const open = (t, path) => signedIn(t, browser, url + path, 'admin');
const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const group = (page, name) => page.getByRole('group', { name, exact: true });
const field = (scope, name) => scope.getByLabel(name, { exact: true });
const rawJson = async (page) => JSON.parse(await field(page, 'Raw JSON').inputValue());

async function showsEveryTerm(t, scope) {
  await sees(scope, 'echo set-up<U+202E>');
  const text = await scope.innerText();
  t.match(text, /Protected paths \(additions pass\):\s+test\/\*\*[\s·]+\*\.\{yml,yaml\}/);
  t.match(text, /Allowed commands:\s+rm -rf a,b '<c>'/);
  t.match(text, /\bin shop\b/i);
  t.match(text, /Keep it small[^]*(not enforced|nothing enforces it)/);
  t.match(text, 'must be committed and pushed');
}

await t.test('paths, allowed commands, a folder, set-up and require_pushed are typed in the form', async (t) => {
  const page = await open(t, '/library/contracts');
  await field(page, 'Name').fill('strict');
  await field(page, 'Title').fill(STRICT.title);
  await field(page, 'Objective').fill(STRICT.objective);
  await field(page, 'Set-up').fill(STRICT.verifier.setup);
  await sees(page, '<U+202E>');
  await sees(page, /^Valid$/);
  await page.getByLabel('Require pushed work').check();
  for (const noun of ['check', 'constraint', 'constraint', 'constraint']) await press(page, `Add ${noun}`);
  await nextFrame(page);

  await field(group(page, 'Check 1'), 'Id').fill('unit');
  await field(page, 'Command').fill('npm test');
  await field(page, 'Folder').fill('../etc');
  await sees(group(page, 'Check 1'), 'must be a folder in /workspace');
  await field(page, 'Folder').fill('shop');
  for (const [index, { id, description, rule = '' }] of STRICT.constraints.entries()) {
    const constraint = group(page, `Constraint ${index + 1}`);
    await field(constraint, 'Id').fill(id);
    await field(constraint, 'Description').fill(description);
    await field(constraint, 'Rule').selectOption(rule);
  }
  await sees(page, 'must name what protect_paths protects');
  await field(page, 'Protected paths').pressSequentially('test/** \n\n*.{yml,yaml}\n');
  await page.getByLabel('Allow new files').check();
  await field(group(page, 'Constraint 2'), 'Allowed commands').pressSequentially("rm -rf a,b '<c>'");
  await sees(page, /^Valid$/);
  await inspect(t, page, 'editor-terms');
  await press(page, 'Save as version 1');
  await sees(page, 'Saved as version 1');
  t.strictSame((await request('GET', '/v1/presets/contracts/strict')).body.content, STRICT);
});

await t.test('neither another rule nor a saved verifier drops what was typed or loaded', async (t) => {
  await save('verifiers/ci', { checks: [{ id: 'unit', command: 'make', cwd: 'web' }], setup: 'make tools' });
  const page = await open(t, '/library/contracts/strict');
  await page.getByText('Advanced').click();
  await field(page, 'Verifier').selectOption('ci');
  await sees(region(page, 'Checks'), /\(setup\)make tools.*In web/);
  await field(page, 'Verifier').selectOption('');
  t.strictSame(await rawJson(page), STRICT);

  const first = group(page, 'Constraint 1');
  await field(first, 'Rule').selectOption('deny_network');
  await sees(first, 'goes only with the rule protect_paths');
  t.strictSame((await rawJson(page)).constraints[0], { ...STRICT.constraints[0], rule: 'deny_network' });
  await field(first, 'Protected paths').fill('');
  await first.getByLabel('Allow new files').click();
  await sees(page, /^Valid$/);

  const twoLines = { ...STRICT, constraints: [{ ...STRICT.constraints[1], allow_commands: ['echo "a\nrm -rf *"'] }] };
  await field(page, 'Raw JSON').fill(JSON.stringify(twoLines));
  await sees(page, 'change this list under Advanced');
  t.notOk(await field(page, 'Allowed commands').isEditable(), 'an edit would make two patterns of one');
  await field(page, 'Title').fill('Other');
  t.strictSame(await rawJson(page), { ...twoLines, title: 'Other' });

  await page.goto('/library/verifiers/ci');
  await page.getByText('Advanced').click();
  t.equal(await field(page, 'Set-up').inputValue(), 'make tools');
  await field(page, 'Set-up').fill('');
  t.strictSame(await rawJson(page), { checks: [{ id: 'unit', command: 'make', cwd: 'web' }] });
});

await t.test("the import's preview, a share's page and a run's contract show every term", async (t) => {
  const page = await open(t, '/library/import');
  const buffer = Buffer.from(JSON.stringify(bundleOf({ 'theirs@1': STRICT })));
  await field(page, "A bundle's file").setInputFiles({ name: 'bundle.json', mimeType: 'application/json', buffer });
  await showsEveryTerm(t, region(page, 'What it brings in'));
  await inspect(t, page, 'import-terms');

  const { run_id } = (await dispatch({ ...fixture('raw'), contract: STRICT })).body;
  await page.goto(`/runs/${run_id}`);
  await showsEveryTerm(t, region(page, 'Contract'));
  await inspect(t, page, 'contract-terms');

  const { id } = (await request('POST', '/v1/shares', { body: { contracts: ['strict'] } })).body;
  const shared = await visit(t, browser, `${url}/s/${id}`);
  await showsEveryTerm(t, shared.getByRole('article'));
  await inspect(t, shared, 'share-terms');
});
