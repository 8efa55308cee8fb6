import t from 'tap';
import { eventually } from '../../../../support/eventually.js';
import { Harness } from '../../../../support/harness.js';
import { finishTask, HookedAgent } from '../../../../support/hooked-agent.js';
import { realisticImages } from '../../../../support/images.js';

t.setTimeout(300_000);
const h = await Harness.start(t, { hook_deadline: '1m' });
const under = (rules, more) => ({
  title: 'Careful',
  objective: 'Nothing breaks',
  constraints: rules.map((rule) => ({ id: rule, description: `Keep to ${rule}`, rule })),
  ...more,
});
const { root: image } = await realisticImages();
const start = (rules, more) => HookedAgent.start(h, { image, contract: under(rules, more) });
const done = finishTask('success', 'Looked, and ran no rm -rf.');

await t.test('a blocked call gives its reason, is recorded masked and is counted', async (t) => {
  const agent = await start(['deny_destructive_bash', 'deny_install', 'deny_mcp_mutation', 'deny_api_mutation']);
  const ask = (tool_name, tool_input) => agent.hook('PreToolUse', { tool_name, tool_input });
  const secret = agent.env.WARP_API_KEY;
  t.equal((await agent.bash('echo "rm -rf"')).stdout, 'rm -rf\n');
  t.match(await ask('Bash', { command: `rm -rf ${secret}` }), {
    status: 2,
    stderr: /rm deletes recursively.*Keep to deny_destructive_bash/s,
  });
  t.equal((await ask('Bash', { command: 'npm ci' })).status, 2);
  t.equal((await ask('Bash', { command: 'gh pr merge' })).status, 2);
  t.equal((await ask('mcp__crm__delete_account', {})).status, 2);
  t.equal((await ask('mcp__crm__get_account', {})).status, 0);
  t.match((await ask('Bash', { command: '$('.repeat(400_000) })).stderr, /cannot be judged/);
  t.equal((await agent.bash(done)).status, 0);
  t.equal((await agent.exit()).verdict, 'passed');

  const events = JSON.stringify((await h.events(agent.id)).filter(({ type }) => type === 'rule_blocked'));
  t.match(events, '"command":"rm -rf ***"');
  t.match(events, '"tool":"delete_account"');
  t.notMatch(events, secret);
  const telemetry = JSON.stringify(await h.get('/v1/telemetry'));
  for (const count of ['destructive_bash":2', 'install":1', 'mcp_mutation":1', 'api_mutation":1'])
    t.match(telemetry, `deny_${count}`);
  t.strictSame(
    (await agent.standing()).rules.map(({ enforced_by }) => enforced_by.join()),
    ['hooks', 'hooks', 'hooks', 'hooks'],
  );
});

await t.test('a command that allow_commands lets through runs after a checkpoint, and is counted', async (t) => {
  const constraint = (id, ...allow_commands) => ({
    id,
    description: id,
    rule: 'deny_destructive_bash',
    allow_commands,
  });
  const agent = await start([], {
    constraints: [constraint('own', 'rm -rf *'), constraint('required', 'rm -rf cache')],
  });
  await agent.sh('mkdir cache src; touch cache/a src/a');
  t.match((await agent.bash('rm -rf src')).refused, /hard constraint "required"/);
  t.equal((await agent.bash('rm -rf cache')).status, 0);
  t.equal((await agent.sh('ls')).stdout, 'src\n');
  const { runs } = await h.get(`/v1/telemetry?run_id=${agent.id}`);
  t.has(runs[0].counts, { allowed_commands: 1, checkpoints: 1, 'blocks.deny_destructive_bash': 1 });
  await agent.exit();
});

await t.test("read_only counts the agent's changes, and not the clone's or the checks'", async (t) => {
  const agent = await start(['read_only'], { verifier: { checks: [{ id: 'unit', command: 'echo ran >>report' }] } });
  await agent.sh('echo cloned >source');
  await agent.hook('SessionStart');
  t.match((await agent.bash('echo x >source')).refused, /writes to \/workspace\/source/);
  t.equal((await agent.bash('cp source /tmp/copy')).status, 0);
  t.equal((await agent.bash(done)).status, 0);
  t.equal(await agent.stop(), undefined);

  await h.restart();
  t.match(await agent.stop(), /no handoff/);
  t.hasStrict((await agent.standing()).rules, [{ enforced_by: ['hooks', 'verification'], violated: false }]);
  t.equal((await agent.bash(`awk 'BEGIN { print 1 > "source" }'`)).status, 0, 'no parser sees into a program');
  t.match((await agent.bash(done)).refused, /"read_only" was broken.*has changed/);
  await h.restart();
  t.match((await agent.bash(done)).refused, /was broken/, 'the checks that ran since do not cover it');
  t.equal((await agent.exit()).verdict, 'blocked');
});

await t.test("what checks wrote before a restart cut them off is not the agent's change", async (t) => {
  const command = 'echo ran >>report; [ -e /tmp/again ] || { touch /tmp/again; sleep 600; }';
  const agent = await start(['read_only'], { verifier: { checks: [{ id: 'unit', command }] } });
  const finished = agent.bash(done);
  await eventually('the check has written', async () => (await agent.sh('test -e /tmp/again')).status === 0);
  await h.restart();
  t.equal((await finished).status, 0);
  t.equal((await agent.exit()).verdict, 'passed');
});

await t.test('a first hook that comes after the agent has acted forgives nothing', async (t) => {
  const agent = await start(['read_only'], { require_handoff: false });
  await agent.sh('touch made');
  t.match(await agent.stop(), /changed since launch/);
  await agent.exit();
});

await t.test('with no hook, no rule passes in silence', async (t) => {
  const verdictOf = async (script, contract) => {
    const { run_id, verdict } = await h.run({ script, extra: { contract: { ...contract, require_handoff: false } } });
    return { verdict, rules: (await h.get(`/v1/runs/${run_id}/contract`)).rules };
  };
  t.match(await verdictOf('touch made', under(['read_only'])), {
    verdict: 'blocked',
    rules: [{ detail: /No hook fired.*changed since launch/ }],
  });
  t.match(await verdictOf('true', under(['read_only'])), {
    verdict: 'passed',
    rules: [{ enforced_by: ['verification'], detail: /No hook fired.*unchanged/ }],
  });
  const constraints = [
    { id: 'a', description: 'Install nothing', hard: true },
    { id: 'b', description: 'Be kind', hard: true },
  ];
  t.match(await verdictOf('true', under([], { constraint_engine: 'text', constraints })), {
    verdict: 'blocked',
    rules: [
      { rule: 'deny_install', detail: /No hook fired.*inferred/ },
      { constraint: 'b', rule: null, detail: /No rule matches/ },
    ],
  });
});
