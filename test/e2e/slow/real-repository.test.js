import t from 'tap';
import { finishTask } from '#src/demo/conversation.js';
import { SHOP_FIX } from '#src/demo/sample-repository.js';
import { Harness } from '../../support/harness.js';
import { realisticImages } from '../../support/images.js';
import { contentsOf } from '../../support/leaks.js';
import { shopForge, TurnTakingAgent } from '../../support/turn-taking-agent.js';

const [h, images] = await Promise.all([Harness.start(t, { warp_poll_interval: '1s' }), realisticImages()]);
const forge = await shopForge(t, h);
const [shop] = h.warp.environments.get('shop').repositories;
const env = { GITHUB_ACCESS_TOKEN: forge.token };
const contract = {
  title: 'Fix and prove',
  objective: 'The bug is fixed',
  constraints: [{ id: 'safe', description: 'Delete nothing', rule: 'deny_destructive_bash' }],
  verifier: { checks: [{ id: 'unit', command: 'npm test' }] },
};

for (const [who, uid] of [
  ['root', 0],
  ['user', 1000],
]) {
  await t.test(`as ${who}, an agent fixes a failing test in a cloned repository, pushes, and passes`, async (t) => {
    const options = { image: images[who], harness: 'claude', environment: 'shop', idleOnComplete: '0s' };
    const agent = await TurnTakingAgent.start(t, h, { ...options, contract, env });
    t.equal((await agent.shell('id -u; pwd')).output, `${uid}\n/workspace/shop\n`);
    t.match(await agent.shell(finishTask('success', 'Done.')), { refused: true, output: /"unit" failed.*1998/s });
    t.match(await agent.shell('git reset --hard'), { refused: true, output: /deny_destructive_bash/ });

    await agent.shell(SHOP_FIX);
    const push = `git commit -am Round && git push origin HEAD:refs/heads/${who} && echo "$GITHUB_ACCESS_TOKEN"`;
    t.equal((await agent.shell(push)).status, 0);
    t.equal((await agent.shell(finishTask('success', 'Rounded.'))).status, 0);
    t.notOk((await agent.stop()).refused);

    t.hasStrict(await h.finished(agent.id), { outcome: 'completed', verdict: 'passed', report: { via: 'cli' } });
    t.strictSame([agent.sent('finish-task'), h.reports(agent.id)], [[{ success: true, summary: 'Rounded.' }], [{}]]);
    t.match(await forge.git('shop', 'show', `${who}:src/totals.js`), 'Math.round');
    t.match(await h.logs(agent.id), /Cloning into 'shop'[^]*\n\*\*\*\n/);
    t.notMatch(contentsOf(h.settings.data_dir), forge.token);
  });
}

await t.test('with several repositories, set-up runs for all and the agent starts in the workspace', async (t) => {
  h.warp.environments.set('both', {
    repositories: [shop, await forge.create('docs', { 'README.md': 'Docs\n' })],
    setUp: ['cd shop && npm install --offline --no-audit', 'echo "$CI $PWD"; export FROM_SET_UP=yes'],
    secrets: { MANAGED: 'fetched' },
  });
  const script = 'echo "[$CI] $PWD $FROM_SET_UP $MANAGED"; ls docs/README.md shop/package-lock.json';
  const run = await h.run({ image: images.user, environment: 'both', env, script });
  t.equal(run.outcome, 'completed');
  t.match(run.log, '\ntrue /workspace\n[] /workspace yes fetched\ndocs/README.md\nshop/package-lock.json\n');
});

await t.test('a clone that the forge refuses fails the run, which is reported', async (t) => {
  const run = await h.run({ image: images.user, environment: 'shop', env: { GITHUB_ACCESS_TOKEN: 'expired-token' } });
  t.match(run, { outcome: 'failed', exit_code: 1, log: /Authentication failed/, warp: { state: 'FAILED' } });
  t.match(h.reports(run.run_id), [{ error: { category: 'process_exit' } }]);
});

await t.test('what the clone and set-up wrote does not break read_only, and what the agent writes does', async (t) => {
  const readOnly = {
    ...contract,
    verifier: undefined,
    constraints: [{ id: 'ro', description: 'Read', rule: 'read_only' }],
  };
  const agent = await TurnTakingAgent.start(t, h, { environment: 'shop', contract: readOnly, env });
  t.equal((await agent.shell('git status && git log && cat src/totals.js')).status, 0);
  t.notOk((await agent.stop('It rounds down.')).refused);
  await agent.verdictBecomes('passed');

  await agent.take({ is: 'prompt', text: 'Look again.' });
  await agent.shell(`node -e 'fs.writeFileSync(process.env.PWD + "/notes", "")'`);
  t.match(await agent.stop('Done.'), { refused: true, output: /"ro" was broken/ });
});

await t.test(
  'under memory pressure, the kernel takes a shell before the CLI, and the CLI before the runtime',
  async (t) => {
    const agent = await TurnTakingAgent.start(t, h);
    const { output } = await agent.shell('cat /proc/self/oom_score_adj /proc/1/oom_score_adj');
    const [shell, cli] = output.split('\n').map(Number);
    t.ok(shell > cli && cli > 0, `${shell} and ${cli}`);
  },
);

await t.test("a volume can be mounted behind one of the image's links, as Docker's socket usually is", async (t) => {
  const folder = t.testdir({ file: 'mounted\n' });
  const own = await Harness.start(t, { volumes: [`${folder}/file:/var/run/deep/file:ro`] });
  t.match(await own.run({ image: images.user, script: 'cat /var/run/deep/file' }), { log: 'mounted\n' });
});
