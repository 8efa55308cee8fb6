import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { bundleOf, checks, contract, libraryOf, STRICT } from '../../../support/library-fixtures.js';
import { eventually } from '../../../support/eventually.js';
import { offlineApp } from '../../../support/offline-app.js';
import { cli, scratch, start } from '../../../support/run-cli.js';

async function server() {
  const { app, request } = await offlineApp(t);
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const env = { OZ_RUNTIME_URL: url, OZ_RUNTIME_TOKEN: 'admin' };
  return { url, env, run: (...args) => cli(args, { env }), ...libraryOf(request) };
}
const [here, there] = [await server(), await server()];
const folder = scratch(t);
function file(name, content) {
  writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  return join(folder, name);
}

await t.test('presets are saved from JSON or YAML, listed and printed', async (t) => {
  const yaml = file('ci.yaml', '\ufeffchecks:\r\n  - id: unit\r\n    command: npm test\r\n');
  t.match(await here.run('save', 'ci', yaml), { status: 0, stdout: 'Saved the verifier ci@1.' });
  await here.run('save', 'ci', file('ci.json', checks('make')));
  await here.run('save', 'fix', file('fix.json', contract('ci@1', 'Fix \x1b[2J')));
  t.match((await here.run('presets')).stdout, /contract +fix +1 .* Fix\nverifier +ci +2 /);
  t.same(JSON.parse((await here.run('presets', 'ci@1')).stdout), checks('npm test'));
  t.match((await here.run('presets', 'ci', '--versions')).stdout, /\n2 .*admin\n1 /);
  t.match(await here.run('save', 'bad', file('bad.json', { title: 'x' })), {
    status: 2,
    stderr: 'objective is required',
  });
  await here.save('contracts/ci', contract());
  t.match(await here.run('presets', 'ci'), { status: 2, stderr: 'contracts/ci or verifiers/ci' });
});

await t.test('an export prints its path and overwrites nothing, and an import waits to be confirmed', async (t) => {
  const path = (await here.run('export', 'fix', '--out', folder)).stdout.trim();
  t.ok(existsSync(path));
  t.match(await here.run('export', '--out', path), { status: 1, stderr: 'never overwrites' });
  t.match(await there.run('import', path), { status: 2, stdout: '| npm test', stderr: '--yes' });
  t.match(await there.run('import', path, '--preview'), { status: 0, stdout: 'would add 2 versions' });
  for (const [answer, status] of [
    ['', 1],
    ['y', 0],
  ]) {
    t.same(await there.exported(), bundleOf());
    const asking = start(['import', path], { env: there.env, columns: 100 });
    await eventually('it asks', () => asking.stdout.includes('[y/N]'));
    asking.child.stdin.write(`${answer}\n`);
    t.equal((await asking.done).status, status);
  }
  t.same(await there.exported(), JSON.parse(readFileSync(path, 'utf8')));
  t.match(await there.run('import', path), { status: 0, stdout: 'nothing new' });
});

await t.test('nothing in a command is hidden, and a bad source is named', async (t) => {
  const hiding = file('hiding.json', bundleOf({}, { 'v@1': checks('echo a\r\x1b[2K\u202e\nverifier b@1 is new') }));
  t.match(
    (await there.run('import', hiding, '--preview')).stdout,
    '| echo a<U+000D><U+001B>[2K<U+202E>\n    | verifier b@1',
  );
  t.match(await there.run('import', file('cut.json', '{"format":')), {
    status: 1,
    stderr: /A bundle is JSON.*line 1, column 11/,
  });
  t.match(await there.run('import', file('big.json', ['x'.repeat(9 * 2 ** 20)])), { status: 1, stderr: '8 MiB' });
  t.match(await there.run('import', `${here.url}/v1/library`), { status: 1, stderr: "not a share's link" });
  t.match(await there.run('import', '--examples', '--yes'), { status: 0, stdout: 'Imported 6 versions' });
});

await t.test("a preview shows a verifier's set-up, and each constraint with its exceptions", async (t) => {
  const bundle = bundleOf({ 'strict@1': STRICT }, { 'tools@1': { checks: [], setup: 'make tools' } });
  const { stdout } = await there.run('import', file('strict.json', bundle), '--preview');
  t.match(
    stdout,
    'constraint tests, protect_paths: Weaken no test\n    Protected paths (additions pass): "test/**", "*.{yml,yaml}"',
  );
  t.match(stdout, `Allowed commands: "rm -rf a,b '<c>'"\n  constraint small, not enforced: Keep it small`);
  t.match(stdout, 'The work must be committed and pushed.');
  t.match(stdout, '  (setup)\n    | echo set-up<U+202E>\n  unit, in shop\n    | npm test');
  t.match(stdout, 'verifier tools@1 is new\n  (setup)\n    | make tools');
});

await t.test('a share is imported from its link, until it is revoked', async (t) => {
  const shared = (await here.run('share', 'verifiers/ci')).stdout.trim();
  t.match((await here.run('shares')).stdout, new RegExp(`${shared} .* ci@2`));
  const link = `${here.url}${new URL(shared).pathname}/`;
  t.match((await there.run('import', link, '--preview')).stdout, /comes in as ci-imported@2[^]*--update/);
  t.match(await there.run('import', link, '--update', '--yes'), { status: 0, stdout: 'from version 1 to version 2' });
  t.equal((await here.run('unshare', shared)).status, 0);
  t.match(await there.run('import', link), { status: 1, stderr: 'revoked' });
});

await t.test('migrate types the rules of a preset or a file, and names what it could not', async (t) => {
  const constraints = [
    { id: 'plain', description: 'Do not install packages', hard: true },
    { id: 'vague', description: 'Be polite', hard: true },
  ];
  const worded = { ...contract(), constraint_engine: 'text', constraints };
  await here.save('contracts/worded', worded);
  t.match(await here.run('migrate', 'worded'), {
    stdout: /plain is now deny_install[^]*worded@2/,
    stderr: 'vague: No rule',
  });
  t.match((await here.run('migrate', 'worded')).stdout, 'typed already');
  t.match(JSON.parse((await here.run('migrate', '--file', file('worded.json', worded))).stdout), {
    constraint_engine: 'typed',
  });
});
