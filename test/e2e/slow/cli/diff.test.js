import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import { SHOP, SHOP_FIX } from '#src/demo/sample-repository.js';
import { MAIN } from '#src/demo/server-process.js';
import { Harness, TOKEN } from '../../../support/harness.js';
import { STRICT } from '../../../support/library-fixtures.js';
import { beside, scratch } from '../../../support/run-cli.js';
import { end, SHOP_CONTRACT, shopAgents, verify } from '../../../support/shop-agent.js';

const h = await Harness.start(t, { diff_limit: '1MiB' });
const { cli } = beside(h);
const { forge, start } = await shopAgents(t, h);
const json = async (args) => JSON.parse((await cli([...args, '--json'])).stdout);

/** Runs `oz-runtime ARGS`, with whatever pipe they end in, in a folder. */
function piped(args, cwd) {
  const env = { PATH: process.env.PATH, OZ_RUNTIME_CONFIG: join(h.folder, 'settings.yaml') };
  return execFileSync('bash', ['-o', 'pipefail', '-c', `"$0" "$1" ${args}`, process.execPath, MAIN], { cwd, env });
}

function repositoryWith(t, files) {
  const folder = scratch(t);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  execFileSync('git', ['init', '-q'], { cwd: folder });
  return folder;
}

await t.test(
  'a pipe gets a patch that applies byte for byte, and a terminal gets nothing that it acts on',
  async (t) => {
    const agent = await start(t);
    const run = agent.id.slice(0, 8);
    t.hasStrict(await cli(['diff', run]), { status: 0, stdout: '', stderr: 'No file has changed.\n' });
    await agent.shell(SHOP_FIX);
    await agent.shell(String.raw`git commit -qam Round; git mv package.json project.json; printf '\0\377' >logo.png
    printf 'caf\351\r\n\033]0;title\007\342\200\256\n' >"$(printf 'odd\033[2J')"`);
    await end(agent);

    const copy = repositoryWith(t, SHOP);
    piped(`diff ${run} | git apply`, copy);
    const read = (path) => readFileSync(join(copy, path), 'latin1');
    t.match(read('src/totals.js'), 'Math.round');
    t.strictSame(['project.json', 'logo.png', 'odd\x1b[2J'].map(read), [
      SHOP['package.json'],
      '\0\xff',
      'caf\xe9\r\n\x1b]0;title\x07\xe2\x80\xae\n',
    ]);
    const served = await fetch(`${h.url}/v1/runs/${agent.id}/diff`, { headers: { authorization: `Bearer ${TOKEN}` } });
    t.ok(piped(`diff ${run}`).equals(await buffer(served.body)));

    const { stdout: shown } = await cli(['diff', run], { columns: 100, env: { NO_COLOR: '1' } });
    t.match(shown, '+caf\ufffd<U+000D>\r\n+<U+001B>]0;title<U+0007><U+202E>');
    t.notMatch(shown, '\x1b');
    t.match((await cli(['diff', run], { columns: 100 })).stdout, '\x1b[32m+caf');

    const { stdout: stat } = await cli(['diff', run, '--stat']);
    t.match(stat, '+2 -0  shop/odd<U+001B>[2J  (added)\n');
    t.match(stat, 'shop/package.json -> shop/project.json  (renamed)\n');
    t.match(stat, /logo\.png {2}\(added, binary\)\n.*\n\+3 -1 {2}in 4 files\n$/s);
    t.strictSame(await json(['diff', run]), await h.get(`/v1/runs/${agent.id}/changes`));
  },
);

await t.test('one repository can be chosen, and what is left out is a warning', async (t) => {
  const docs = { 'README.md': 'Docs\n' };
  const [shop] = h.warp.environments.get('shop').repositories;
  h.warp.environments.set('both', { repositories: [shop, await forge.create('docs', docs)] });
  const agent = await start(t, { environment: 'both' });
  await agent.shell('echo More >>docs/README.md; seq 30000 >shop/new; head -c 400000 /dev/urandom >shop/dump.bin');
  await end(agent);
  const { id } = agent;

  const copy = repositoryWith(t, docs);
  piped(`diff ${id} --repository docs/ | git apply`, copy);
  t.equal(readFileSync(join(copy, 'README.md'), 'utf8'), 'Docs\nMore\n');
  t.match(String(piped(`diff ${id} 2>/dev/null | head -n 1`)), /^# /, 'a reader may stop early');
  t.hasStrict(await cli(['diff', id, '--repository', './docs', '--stat']), {
    stdout: '+1 -0  docs/README.md  (modified)\n+1 -0  in 1 file\n',
    stderr: '',
  });
  t.match(await cli(['diff', id]), { status: 0, stdout: 'b/shop/new', stderr: 'Warning: 1 change is left out' });
  t.match(await cli(['diff', id, '--stat']), {
    status: 0,
    stderr: /shop\/dump\.bin, because it is over a quarter of diff_limit\n.*oz-runtime download \S+ \d+/,
  });
  for (const more of [[], ['--stat']])
    t.match(await cli(['diff', id, '--repository', 'absent', ...more]), {
      status: 2,
      stdout: /^$/,
      stderr: 'repositor',
    });
  t.match(await cli(['diff', id, '--execution', 'absent']), { status: 4 });
  t.match(await cli(['diff', await h.dispatch()]), { status: 1, stderr: 'has no contract' });
});

await t.test(
  'a waiver names its verification, lapses in plain sight, and says what becomes of the workspace',
  async (t) => {
    const agent = await start(t);
    const { id } = agent;
    const old = await verify(agent);
    await agent.shell('echo one >note');
    const latest = await verify(agent);
    const waive = (...more) => cli(['waive', id, '--reason', 'It will do', ...more]);
    t.match(await waive('--verification', `${old.id}`), { status: 1, stderr: '409' });
    t.match(await waive('--verification', 'last'), { status: 2 });
    t.hasStrict(await waive('--verification', `${latest.id}`), { status: 0, stderr: '' });

    await agent.shell('echo two >note');
    await end(agent);
    t.match((await cli(['contract', id])).stdout, /Verdict +blocked\n.*Note +Waiver #\d+ has lapsed/s);
    t.match((await cli(['show', id])).stdout, 'waiver lapsed');
    t.match(await waive(), { status: 0, stderr: 'removes its workspace. Its diff and a last checkpoint stay' });
    t.match((await cli(['diff', id])).stdout, '+two\n');
  },
);

await t.test(
  "the contract and the history show the terms, a check's folder and note, and a pending result",
  async (t) => {
    const checks = [{ id: 'unit', command: 'cd shop && true' }];
    const agent = await start(t, { contract: { ...STRICT, verifier: { checks, setup: 'echo tools' } } });
    await agent.shell('echo weak >test/totals.test.js');
    const { stdout: entry } = await cli(['verify', agent.id]);
    const [
      {
        checks: [{ note }],
      },
    ] = (await json(['history', agent.id])).verifications;
    t.match(entry, `$ cd shop && true  (in shop)\n    Note: ${note}`);
    const { stdout: sheet } = await cli(['contract', agent.id]);
    t.match(sheet, /Delivery +The work must be committed and pushed.*\(setup\) +echo tools\n.*\(in shop\)/s);
    t.match(sheet, /Protected paths \(additions pass\): "test\/\*\*".*Allowed commands: "rm -rf a,b '<c>'"/s);
    t.match((await cli(['telemetry', agent.id])).stdout, /^blocks\.protect_paths +\d/m);

    const slow = { checks: [{ id: 'unit', command: 'sleep 0.3' }] };
    const busy = await start(t, { contract: { ...SHOP_CONTRACT, require_handoff: false, verifier: slow } });
    await busy.shell('(while sleep 0.05; do date +%N >>ticks; done) >/dev/null 2>&1 &');
    t.match(await cli(['verify', busy.id]), { status: 1, stdout: /pending on request.*the files kept changing/s });
    t.match((await cli(['contract', busy.id])).stdout, /Verdict +pending\nNote +The checks passed, but/);
  },
);
