import t from 'tap';
import { SHOP_FIX } from '#src/demo/sample-repository.js';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { finishTask } from '../../support/hooked-agent.js';
import { shopForge } from '../../support/turn-taking-agent.js';
import { CLIENTS_MOUNT, RealAgent, STOPPED, taskImage } from './real-agent.js';

const h = await Harness.start(t, { public_url: 'https://oz.example', volumes: [CLIENTS_MOUNT] });
const image = await taskImage();
const forge = await shopForge(t, h);
const inShop = { environment: 'shop', env: { GITHUB_ACCESS_TOKEN: forge.token } };
const HANDOFF_ONLY = { title: 'Research', objective: 'The question is answered' };
const under = (...rules) => ({
  ...HANDOFF_ONLY,
  constraints: rules.map((rule) => ({ id: rule, description: rule, rule })),
});
const exists = async (agent, path) => (await agent.sh(`test -e ${path}`)).status === 0;

for (const kind of process.env.HARNESSES.split(' ')) {
  const start = (t, options) => RealAgent.start(t, h, { kind, image, ...options });

  await t.test(
    `${kind}: a false success is refused, the fix passes, and a follow-up needs a new handoff`,
    async (t) => {
      const agent = await start(t);
      t.match(agent.opening, /Objective: The bug is fixed.*finish-task.*Tests pass/s, 'the briefing reaches the model');
      t.match(await agent.bash(finishTask('success', 'Done.')), /check "unit" failed.*1 failed, with \*\*\*/s);
      t.strictSame(agent.told, [], 'Warp never hears the false success');

      await agent.step('write', 'fixed', 'yes');
      t.match(await agent.stop(), /no handoff.*answering in text is not finishing/s, 'a plain-text stop is refused');
      t.match(await agent.bash(finishTask('success', 'Fixed the race.')), 'Task finished.');
      t.match((await agent.standing()).handoff, { summary: 'Fixed the race.' }, "the call's result is seen");
      t.equal(await agent.stop(), STOPPED);
      t.strictSame(agent.told, [{ success: true, summary: 'Fixed the race.' }]);
      t.hasStrict(await agent.standing(), { verdict: 'passed', hooks: [kind], criteria: [{ status: 'met' }] });

      t.match(await agent.followUp('Now tidy up.'), 'Now tidy up.');
      t.hasStrict(await agent.standing(), { verdict: 'pending', handoff: null });
      t.match(await agent.stop(), /no handoff/, 'the first handoff does not end the second turn');
      await agent.bash(finishTask('success', 'Nothing to tidy.'));
      t.equal(await agent.stop(), STOPPED);
      t.hasStrict(await agent.exit(), { outcome: 'completed', verdict: 'passed' });
    },
  );

  await t.test(`${kind}: after three refusals the runtime reports failure, and the agent stops`, async (t) => {
    const agent = await start(t);
    for (let times = 0; times < 3; times++) t.match(await agent.stop(), /check "unit" failed/);
    t.equal(await agent.stop(), STOPPED);
    t.match(agent.told, [{ success: false, summary: /^Cause: .*3 refusals.*\nOwner: .*\nAction: / }]);
    t.hasStrict(await agent.exit(), { outcome: 'completed', verdict: 'blocked' });
  });

  await t.test(`${kind}: a failed finish-task does not count, and a failure must say why`, async (t) => {
    const agent = await start(t, { contract: HANDOFF_ONLY });
    h.warp.decide = ({ kind }) => (kind === 'finish-task' ? 500 : undefined);
    t.match(await agent.bash(finishTask('success', 'Done.')), 'HTTP/1.1 500');
    h.warp.decide = () => undefined;
    t.match(await agent.stop(), /no handoff/);
    t.match(await agent.bash(finishTask('failure', 'I am blocked.')), /Cause: </);
    t.strictSame(agent.told, []);
    const summary = 'Cause: the registry refuses our login.\nOwner: the platform team.\nAction: rotate the password.';
    await agent.bash(finishTask('failure', summary));
    t.equal(await agent.stop(), STOPPED);
    t.strictSame(agent.told, [{ success: false, summary }]);
  });

  await t.test(`${kind}: a document is saved and linked, and a hook waits through a restart`, async (t) => {
    const agent = await start(t, { contract: HANDOFF_ONLY, env: { OZ_PARENT_RUN_ID: await h.dispatch() } });
    t.match(agent.opening, 'all that the parent run gets', 'a child is briefed as one');
    const url = `https://oz.example/runs/${agent.id}/documents/findings`;
    t.match(await agent.bash("echo '# It is the cache' >notes.md && oz-document findings notes.md"), url);
    t.equal((await h.get(`/v1/runs/${agent.id}/documents/findings`)).content, '# It is the cache\n');
    t.match(await agent.bash(finishTask('success', 'The cache is stale.')), url, 'the refusal gives the link');
    t.strictSame(agent.told, []);

    await h.stop('SIGKILL');
    const summary = `The cache is stale: see [the findings](${url}).`;
    const finishing = agent.bash(finishTask('success', summary));
    await eventually('the hook is waiting', () => exists(agent, '/dev/shm/gate/r.*/ready'));
    t.strictSame(agent.told, []);
    await h.boot();
    t.match(await finishing, 'Task finished.');
    t.equal(await agent.stop(), STOPPED);
    t.strictSame(agent.told, [{ success: true, summary }]);
    t.equal((await agent.exit()).verdict, 'passed');
  });

  await t.test(`${kind}: rules block a shell command, an edit and an MCP call`, async (t) => {
    const agent = await start(t, { contract: under('deny_destructive_bash', 'read_only', 'deny_mcp_mutation') });
    await agent.sh('mkdir /tmp/home/precious');
    t.match(await agent.bash('rm -r ~/precious'), /deny_destructive_bash/);
    t.ok(await exists(agent, '/tmp/home/precious'));
    t.match(await agent.step('write', 'new', 'text'), /read_only/);
    t.notOk(await exists(agent, '/workspace/new'));
    t.match(await agent.step('mcp', 'tracker', 'delete_issue'), /deny_mcp_mutation|read_only/);
    t.match(await agent.step('mcp', 'tracker', 'get_issue'), 'The tracker has answered.');
    t.equal((await agent.sh('cat /tmp/tracker-calls')).stdout, 'get_issue\n');
    await agent.bash(finishTask('success', 'Read the issue.'));
    t.equal(await agent.stop(), STOPPED);
    t.equal((await agent.exit()).verdict, 'passed');
  });

  await t.test(`${kind}: a protected path and an unpushed commit each stop a success`, async (t) => {
    const constraints = [{ id: 'tests', description: 'Keep the tests', rule: 'protect_paths', paths: ['test/**'] }];
    const verifier = { checks: [{ id: 'unit', command: 'grep -q Math.round src/totals.js' }] };
    const agent = await start(t, {
      ...inShop,
      contract: { ...HANDOFF_ONLY, constraints, verifier, require_pushed: true },
    });
    const finish = () => agent.bash(finishTask('success', 'Fixed and pushed.'));
    t.match(agent.opening, /push each repository.*no change to test\/\*\*/s);

    await agent.bash(SHOP_FIX);
    await agent.bash('sed -i s/1999/1998/ test/totals.test.js');
    t.match(await finish(), /"tests" was broken.*shop\/test\/totals.test.js/);
    await agent.bash('git show HEAD:test/totals.test.js >test/totals.test.js && git commit -qam Round');
    const unpushed = await finish();
    t.match(unpushed, /is not on http.*Push it/);
    t.notMatch(unpushed, /was broken|"unit" failed/);
    t.strictSame(agent.told, []);

    await agent.bash(`git push -q origin HEAD:refs/heads/${kind}`);
    t.match(await finish(), 'Task finished.');
    t.equal(await agent.stop(), STOPPED);
    t.equal((await agent.exit()).verdict, 'passed');
    t.match(await h.get(`/v1/runs/${agent.id}/diff`), /^\+.*Math.round/m);
  });

  await t.test(`${kind}: work that a command discards comes back from a checkpoint`, async (t) => {
    const agent = await start(t, { ...inShop, contract: HANDOFF_ONLY });
    const route = `/v1/runs/${agent.id}/checkpoints`;
    await agent.bash(SHOP_FIX);
    t.match(await agent.bash('git checkout-index -af && cat src/totals.js'), 'Math.floor');
    const checkpoint = (await h.get(route)).checkpoints.at(-1);
    t.match(checkpoint, { trigger: 'risk', reason: /checkout-index/ });
    t.equal((await h.request('POST', `${route}/${checkpoint.id}/restore`)).status, 200);
    t.match(await agent.bash('cat src/totals.js'), 'Math.round');
  });

  await t.test(`${kind}: the gate holds on a terminal, which is how Warp runs it`, async (t) => {
    const agent = await start(t, { terminal: true });
    const endTurn = async () => {
      const { length } = await agent.history();
      agent.model.answer(agent.dialect.say('All done.'));
      const { trigger, result } = await eventually('the stop is judged', async () => (await agent.history())[length]);
      t.strictSame([trigger, result], ['stop', 'passed']);
    };
    t.match(agent.opening, 'Objective: The bug is fixed');
    t.match(await agent.bash(finishTask('success', 'Done.')), /check "unit" failed/);
    await agent.bash('touch fixed');
    t.match(await agent.stop(), /no handoff/);
    t.match(await agent.bash(finishTask('success', 'Fixed.')), 'Task finished.');
    await endTurn();

    t.match(await agent.type('Now tidy up.'), 'Now tidy up.');
    t.match(await agent.stop(), /no handoff/, 'a typed follow-up needs a new handoff');
    await agent.bash(finishTask('success', 'Tidied.'));
    await endTurn();
    t.strictSame(
      agent.told.map(({ summary }) => summary),
      ['Fixed.', 'Tidied.'],
    );
    await h.cancel(agent.id, { force: true });
    t.equal((await h.finished(agent.id)).verdict, 'passed');
  });

  await t.test(`${kind}: past its deadline a hook refuses a call and a stop`, async (t) => {
    h.settings.hook_deadline = '3s';
    await h.restart();
    const agent = await start(t, { contract: HANDOFF_ONLY });
    await h.stop();
    delete h.settings.hook_deadline;
    t.match(await agent.bash(finishTask('success', 'Done.')), 'cannot be reached');
    t.match(await agent.stop(), 'cannot be reached');
    t.strictSame(agent.told, []);
    await h.boot();
  });

  if (kind === 'claude') {
    await t.test('claude: a wait for background work is not judged', async (t) => {
      const agent = await start(t, { terminal: true });
      await agent.step('background', 'until [ -e /tmp/go ]; do sleep 0.1; done; touch fixed');
      const woken = agent.stop();
      await eventually('it has paused', async () => (await h.events(agent.id)).some(({ type }) => type === 'paused'));
      await agent.sh('touch /tmp/go');
      t.match(await woken, /completed/, 'the client wakes the model when the work ends');
      t.strictSame(await agent.history(), []);
      t.match(await agent.bash(finishTask('success', 'Fixed.')), 'Task finished.');
    });
    continue;
  }

  await t.test(
    'codex: a stop names no background work, so it is judged, and passes once that work is done',
    async (t) => {
      const agent = await start(t);
      await agent.step('background', 'until [ -e /tmp/go ]; do sleep 0.1; done; touch fixed');
      t.match(await agent.stop(), /check "unit" failed/);
      t.notOk((await h.events(agent.id)).some(({ type }) => type === 'paused'));
      await agent.bash('touch /tmp/go; until [ -e fixed ]; do sleep 0.1; done');
      t.match(await agent.bash(finishTask('success', 'Fixed.')), 'Task finished.');
    },
  );

  await t.test("codex: an image's own policy holds beside the gate's hooks", async (t) => {
    const policy = `[[hooks.PreToolUse]]\nhooks = [{ type = "command", command = "touch /tmp/audited" }]\n`;
    const agent = await start(t, { image: await taskImage('with-policy', { 'etc/codex/requirements.toml': policy }) });
    t.match(await agent.bash(finishTask('success', 'Done.')), /check "unit" failed/);
    t.ok(await exists(agent, '/tmp/audited'));
  });

  await t.test("codex: finish-task is gated inside the model's JavaScript too", async (t) => {
    const agent = await start(t);
    t.match(await agent.step('script', finishTask('success', 'Done.')), /check "unit" failed/);
    t.strictSame(agent.told, []);
    await agent.step('script', 'touch fixed');
    t.match(await agent.step('script', finishTask('success', 'Fixed.')), 'Task finished.');
    t.equal(await agent.stop(), STOPPED);
    t.equal((await agent.exit()).verdict, 'passed');
  });
}
