import t from 'tap';
import { eventually } from '../../support/eventually.js';
import { Harness } from '../../support/harness.js';
import { CONTRACT, finishTask, HookedAgent } from '../../support/hooked-agent.js';
import { realisticImages } from '../../support/images.js';
import { contentsOf } from '../../support/leaks.js';

const h = await Harness.start(t, { public_url: 'https://oz.example/', hook_deadline: '1m' });
const steps = (history) =>
  history.map(({ kind, trigger, result }) => `${kind === 'verification' ? trigger : kind} ${result}`);
const waive = (id, body) => h.request('POST', `/v1/runs/${id}/waiver`, { body });

await t.test('a false success is refused before Warp hears it, and passes once it is true', async (t) => {
  const agent = await HookedAgent.start(h, { image: (await realisticImages()).user });
  t.match((await agent.hook('SessionStart')).stdout, /Objective: The bug is fixed.*finish-task.*Tests pass/s);
  t.match((await agent.bash(finishTask('success', 'Done.'))).refused, /check "unit" failed.*1 failed, with \*\*\*/s);
  t.equal((await h.show(agent.id)).verdict, 'blocked');
  t.match((await agent.bash(`touch fixed && ${finishTask('success', 'Done.')}`)).refused, /command of its own/);
  t.strictSame(agent.told, []);

  await agent.bash('touch fixed');
  t.match(await agent.stop(), /no handoff.*Sending a message or answering in text is not finishing/s);
  t.equal((await agent.bash(finishTask('success', 'Fixed the race.'))).status, 0);
  t.equal(await agent.stop(), undefined);
  t.strictSame(agent.told, [{ success: true, summary: 'Fixed the race.' }]);
  t.hasStrict(await agent.standing(), {
    verdict: 'passed',
    hooks: ['claude'],
    handoff: { summary: 'Fixed the race.' },
    criteria: [{ status: 'met' }],
  });

  await agent.hook('UserPromptSubmit');
  t.equal((await h.show(agent.id)).verdict, 'pending');
  t.match(await agent.stop(), /no handoff/, 'a follow-up turn needs a new handoff');
  await agent.bash(finishTask('success', 'Nothing more to do.'));
  await agent.bash('rm fixed');
  t.match(await agent.stop(), /check "unit" failed/, 'a pass does not hold for later changes');
  await agent.bash('touch fixed');
  t.equal(await agent.stop(), undefined);

  t.hasStrict(await agent.exit(), { outcome: 'completed', verdict: 'passed' });
  const history = await agent.history();
  t.strictSame(steps(history), [
    'finish_task blocked',
    'stop blocked',
    'finish_task passed',
    'stop passed',
    'stop blocked',
    'finish_task passed',
    'stop blocked',
    'stop passed',
    'exit passed',
  ]);
  t.equal(history.at(-1).based_on, history.at(-2).id, 'checks that passed are not run again on the same work');
  t.match(history[0], {
    contract_digest: (await agent.standing()).digest,
    grader_version: 2,
    checks: [{ status: 'failed', exit_code: 1 }],
  });
  t.hasStrict((await h.get(`/v1/telemetry?run_id=${agent.id}`)).runs, [
    { counts: { passes: 5, failures: 4, waivers: 0, refusals: 5 } },
  ]);
  await eventually('its workspace has gone', async () => (await h.objects('volume', 'workspace')).length === 0);
  t.notMatch(contentsOf(h.settings.data_dir), agent.env.WARP_API_KEY);
});

await t.test(
  'after three refusals the runtime reports failure, and a waiver holds only for the work it saw',
  async (t) => {
    const agent = await HookedAgent.start(h, { kind: 'codex' });
    t.equal((await waive(agent.id, { reason: 'Too early' })).status, 409);
    for (let times = 0; times < 3; times++) t.ok(await agent.stop());
    t.equal(await agent.stop(), undefined);
    t.match(agent.told, [{ success: false, summary: /^Cause: .*3 refusals.*"unit" failed.*\nOwner: .*\nAction: / }]);
    t.ok(h.warp.received('finish-task', agent.id)[0].fromCli);
    t.hasStrict(await agent.standing(), { verdict: 'blocked', handoff: { source: 'runtime' } });

    t.hasStrict(await waive(agent.id, { reason: ' ' }), { status: 400, body: { field: 'reason' } });
    t.match(await waive(agent.id, { reason: 'The test is wrong' }), {
      status: 201,
      body: { by: 'admin', at: /^20/, reason: 'The test is wrong' },
    });
    await h.request('POST', `/v1/runs/${agent.id}/verifications`);
    t.equal((await h.show(agent.id)).verdict, 'waived');
    await agent.sh('echo later >change');
    t.equal((await agent.exit()).verdict, 'blocked');
  },
);

await t.test('a failure must say why, and counts only if the call succeeded', async (t) => {
  const agent = await HookedAgent.start(h, { kind: 'codex' });
  t.match(
    (await agent.bash(finishTask('failure', 'Blocked. Action: grant access'))).refused,
    /the cause or the owner.*Cause: </s,
  );
  const honest = finishTask(
    'failure',
    'Cause: the registry refuses our login. Owner: platform team. Action: rotate the password.',
  );
  h.warp.decide = ({ kind }) => (kind === 'finish-task' ? 500 : undefined);
  t.equal((await agent.bash(honest)).status, 1);
  h.warp.decide = () => undefined;
  t.match(await agent.stop(), /no handoff/);
  await agent.bash(honest);
  t.equal(await agent.stop(), undefined);
  t.hasStrict(await agent.exit(), { outcome: 'completed', verdict: 'blocked' });
});

await t.test(
  "documents have revisions and receipts, and a child's handoff holds the answer and links them",
  async (t) => {
    const parent = await h.dispatch();
    const contract = { title: 'Research', objective: 'The question is answered' };
    const agent = await HookedAgent.start(h, { contract, env: { OZ_PARENT_RUN_ID: parent } });
    const save = async (content) => JSON.parse((await agent.sh('oz-document findings', content)).stdout);
    const first = await save(`# Findings\n\nThe key is ${agent.env.WARP_API_KEY}.\n`);
    const url = `https://oz.example/runs/${agent.id}/documents/findings`;
    t.hasStrict(first, { key: 'findings', revision: 1, url });
    const second = await save('# Findings\n\nIt is the cache \\n €.\n');
    t.strictSame([second.revision, await save('# Findings\n\nIt is the cache \\n €.\n')], [2, second]);
    const read = async (query) => (await h.get(`/v1/runs/${agent.id}/documents/findings${query}`)).content;
    t.strictSame(
      [await read('?revision=1'), await read('')],
      ['# Findings\n\nThe key is ***.\n', '# Findings\n\nIt is the cache \\n €.\n'],
    );
    t.match(await agent.sh('oz-document ../escape', 'x'), { status: 1, stderr: /A key has/ });
    t.match(await agent.sh('yes | head -c 1100000 | oz-document large'), { status: 1, stderr: /1 MiB/ });

    const { refused } = await agent.bash(finishTask('success', 'See above, and https://evil.example/findings'));
    t.match(refused, /points to something outside it/);
    t.strictSame(refused.match(/https:[^\s)]+/g), [url], 'feedback repeats only the real link');
    const summary = `It is the cache. [Details](${url}#findings)`;
    await agent.bash(
      `"$OZ_CLI" harness-support finish-task --status success --summary "$(cat <<'EOF'\n${summary}\nEOF\n)"`,
    );
    t.hasStrict(await agent.exit(), { verdict: 'passed', parent_run_id: parent });
    t.equal((await agent.standing()).handoff.summary, summary);
    t.strictSame((await h.show(parent)).children, [agent.id]);
    t.strictSame(
      h.warp.calls.filter(({ runId, kind }) => runId === parent && /followup|finish/.test(kind)),
      [],
      'the parent is sent nothing',
    );
  },
);

await t.test('a hook waits through a restart and a slow check, and past its deadline it refuses', async (t) => {
  const slow = {
    ...CONTRACT,
    criteria: [],
    verifier: { checks: [{ id: 'slow', command: 'touch /tmp/checking; sleep 3' }] },
  };
  const patient = await HookedAgent.start(h, { contract: slow });
  const finishing = patient.bash(finishTask('success', 'Done.'));
  await eventually('the check is running', async () => (await patient.sh('test -e /tmp/checking')).status === 0);
  h.settings.hook_deadline = '2s';
  await h.restart('SIGKILL');
  t.equal((await finishing).status, 0);
  t.strictSame(steps(await patient.history()), ['finish_task passed']);

  const hasty = await HookedAgent.start(h, { contract: slow });
  t.equal((await hasty.bash(finishTask('success', 'Done.'))).status, 0, 'a check may take longer than the deadline');
  await h.stop();
  const [refusal, informed] = await Promise.all([hasty.stop(), hasty.hook('UserPromptSubmit')]);
  t.match(refusal, /cannot be reached/);
  t.equal(informed.status, 0);
});
