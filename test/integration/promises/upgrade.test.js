import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import t from 'tap';
import { SHOP_FIX } from '#src/demo/sample-repository.js';
import { eventually } from '../../support/eventually.js';
import { Harness, TOKEN } from '../../support/harness.js';
import { checking, finishTask } from '../../support/hooked-agent.js';
import { realisticImages } from '../../support/images.js';
import { contentsOf } from '../../support/leaks.js';
import { buildReleasedServer, skipWithoutRelease } from '../../support/released-server.js';
import { end, shopAgents, verify } from '../../support/shop-agent.js';

// The released server fills a data folder and launches agents. Today's server then takes both over.

skipWithoutRelease();

const SECRET = 'a-secret-from-before-the-upgrade';
const READ_ONLY = {
  ...checking('true'),
  constraints: [{ id: 'look', description: 'Change nothing', rule: 'read_only' }],
};

const [spawn, images] = await Promise.all([buildReleasedServer(t), realisticImages()]);
const h = await Harness.start(t, { public_url: 'https://oz.example' }, {}, { spawn });
const { forge, start } = await shopAgents(t, h);

async function post(path, body) {
  const response = await h.request('POST', path, { body });
  if (response.status >= 300) throw new Error(`POST ${path} answered ${response.status}: ${response.text}`);
  return response.body;
}
const history = async (id) => (await h.get(`/v1/runs/${id}/verifications`)).verifications;

await post('/v1/presets/verifiers/ci', { checks: [{ id: 'unit', command: 'false' }] });
await post('/v1/presets/verifiers/ci', { checks: [{ id: 'unit', command: 'cd shop && npm test' }] });
await post('/v1/presets/contracts/fix', { title: 'Fix and prove', objective: 'The bug is fixed', verifier: 'ci' });
const share = await post('/v1/shares');

const [finished, blocked, fixer, reader, writer, unwatched] = await Promise.all([
  h.run({ script: 'echo "done with $DEPLOY_TOKEN"', env: { DEPLOY_TOKEN: SECRET } }),
  h.run({
    image: images.user,
    environment: 'shop',
    env: { GITHUB_ACCESS_TOKEN: forge.token },
    script: 'echo "// Not a fix." >>/workspace/shop/src/totals.js',
    contract: checking('cd shop && grep -c Math.round src/totals.js'),
  }),
  start(t, { contract: 'fix' }),
  start(t, { contract: READ_ONLY }),
  start(t, { contract: READ_ONLY }),
  h.started({ script: 'echo before; until [ -e /tmp/exit ]; do sleep 0.05; done; echo after' }),
]);
await fixer.shell('echo "# The plan" | oz-document plan; echo draft >notes');
const checkpoint = await post(`/v1/runs/${fixer.id}/checkpoints`);
const firstRefusal = await fixer.shell(finishTask('success', 'Nothing yet.'));
await h.request('PUT', '/v1/drain');
const queued = await h.dispatch({
  prompt: `Use ${SECRET}.`,
  env: { DEPLOY_TOKEN: SECRET },
  contract: checking('true'),
});

const ofRun = (id, ...parts) => parts.map((part) => `/v1/runs/${id}${part}`);
const PATHS = [
  ...ofRun(finished.run_id, '', '/logs', '/events', '/prompt'),
  ...ofRun(blocked.run_id, '', '/logs', '/events', '/contract', '/verifications'),
  ...ofRun(queued, '', '/events', '/prompt', '/contract'),
  ...ofRun(fixer.id, '/contract', '/verifications', '/documents/plan', '/checkpoints', `/checkpoints/${checkpoint.id}`),
  ...['/v1/presets/contracts/fix', '/v1/presets/verifiers/ci', '/v1/presets/verifiers/ci@1', '/v1/shares'],
  `/s/${share.id}?format=json`,
  '/v1/telemetry',
];
await eventually('the sandbox of the finished run is gone', async () => !(await h.show(finished.run_id)).sandbox);
const before = await Promise.all(PATHS.map((path) => h.get(path)));
const { sandbox: unwatchedSandbox } = await h.show(unwatched);

await h.stop();
execFileSync('docker', ['exec', unwatchedSandbox, 'touch', '/tmp/exit']);
await h.boot();

await t.test('every answer of the released server is still given', async (t) => {
  t.strictSame([finished.outcome, blocked.verdict, firstRefusal.refused], ['completed', 'blocked', true]);
  for (const [index, path] of PATHS.entries()) {
    const assertion = typeof before[index] === 'string' ? 'equal' : 'hasStrict';
    t[assertion](await h.get(path), before[index], path);
  }
  const archive = await fetch(`${h.url}/v1/runs/${fixer.id}/checkpoints/${checkpoint.id}/archive`, {
    headers: { authorization: `Bearer ${TOKEN}` },
  });
  const input = Buffer.from(await archive.arrayBuffer());
  t.equal(execFileSync('tar', ['-xO', 'shop/notes'], { input, encoding: 'utf8' }), 'draft\n');
});

await t.test('an agent that ended in between is collected, and the queue goes on', async (t) => {
  t.equal((await h.finished(unwatched)).outcome, 'completed');
  t.match(await h.logs(unwatched), /^before\nafter\n/m);
  t.equal((await h.show(queued)).state, 'queued', 'the drain has lasted');
  await h.request('DELETE', '/v1/drain');
  t.hasStrict(await h.finished(queued), { outcome: 'completed', verdict: 'passed' });
  t.equal((await h.get(`/v1/runs/${queued}/prompt`)).prompt, 'Use ***.');
});

await t.test(
  'a running agent is still gated through its old hook, and its check still starts in /workspace',
  async (t) => {
    const hook = (await fixer.shell('cat /opt/oz-runtime/hook')).output;
    t.match(hook, /^#!\/bin\/sh/);
    t.not(hook, readFileSync(new URL('../../../docker/gate/hook', import.meta.url), 'utf8'));
    t.match(await fixer.shell(finishTask('success', 'Still nothing.')), { refused: true, output: /loses no cent/ });

    await fixer.shell('rm notes');
    await post(`/v1/runs/${fixer.id}/checkpoints/${checkpoint.id}/restore`);
    t.equal((await fixer.shell('cat notes')).output, 'draft\n', 'an old checkpoint is restored');

    await fixer.shell(SHOP_FIX);
    t.equal(
      (await fixer.shell(finishTask('success', `Rounded. See https://oz.example/runs/${fixer.id}/documents/plan`)))
        .status,
      0,
    );
    t.notOk((await fixer.stop()).refused);
    t.match(fixer.sent('finish-task'), [{ success: true }]);
    t.equal(fixer.sent('finish-task').length, 1);
    t.equal((await end(fixer)).verdict, 'passed');
    t.match(await h.get(`/v1/runs/${fixer.id}/diff`), /^\+.*Math\.round/m);
  },
);

await t.test('a running read_only agent is still judged', async (t) => {
  t.match(await reader.shell('echo x >notes'), { refused: true });
  t.equal((await reader.shell(finishTask('success', 'Read it.'))).status, 0);
  t.notOk((await reader.stop()).refused);
  t.equal((await end(reader)).verdict, 'passed');

  const { sandbox } = await h.show(writer.id);
  execFileSync('docker', ['exec', sandbox, 'sh', '-c', 'echo x >>/workspace/shop/package.json']);
  t.match(await verify(writer), { result: 'blocked', reasons: [{ message: /package\.json/ }] });
  t.equal((await end(writer)).verdict, 'blocked');
});

await t.test('a blocked run is checked again, regraded and waived, and gets its diff', async (t) => {
  const id = blocked.run_id;
  const [old] = await history(id);
  t.match(await verify({ h, id }), { result: 'blocked', checks: [{ status: 'failed', output: /^0\n$/ }] });
  t.match(await h.get(`/v1/runs/${id}/diff`), '\n+// Not a fix.\n');
  t.hasStrict(await post(`/v1/runs/${id}/verifications`, { regrade: old.id }), {
    kind: 'diagnostic',
    result: 'blocked',
    based_on: old.id,
  });
  await post(`/v1/runs/${id}/waiver`, { reason: 'It will do.' });
  t.equal((await h.show(id)).verdict, 'waived');
  await eventually(
    'its workspace is given up',
    async () => !(await h.get(`/v1/runs/${id}/contract`)).workspace_kept_until,
  );
  t.match(await h.get(`/v1/runs/${id}/diff`), '\n+// Not a fix.\n');
});

await t.test('each agent was started once and reported once, and no secret is in clear', async (t) => {
  const ids = { finished: finished.run_id, blocked: blocked.run_id, queued, unwatched };
  for (const [name, id] of Object.entries({ ...ids, fixer: fixer.id, reader: reader.id, writer: writer.id }))
    t.strictSame([h.warp.received('started', id).length, h.reports(id).length], [1, 1], name);
  t.notOk(contentsOf(h.settings.data_dir).includes(SECRET));
  t.strictSame(
    h.lines.filter((line) => /"level":("error"|50)/.test(line)),
    [],
  );
});
