import t from 'tap';
import { Harness } from '../../../support/harness.js';
import { CONTRACT } from '../../../support/hooked-agent.js';
import { TurnTakingAgent } from '../../../support/turn-taking-agent.js';

const h = await Harness.start(t, { warp_poll_interval: '400ms', hook_deadline: '3s' });
const under = (...rules) => ({
  ...CONTRACT,
  constraints: rules.map((rule) => ({ id: rule, description: rule, rule })),
});
const start = (t, contract) => TurnTakingAgent.start(t, h, { contract });
const tool = (agent, name, input) => agent.take({ is: 'tool', name, input });
const eventsOf = async (agent, wanted) => (await h.events(agent.id)).filter(({ type }) => type === wanted);

await t.test('the agent is briefed, may work, and is sent back from a stop before Warp hears of it', async (t) => {
  const agent = await start(t, CONTRACT);
  t.match(agent.briefing, /Objective: The bug is fixed.*Tests pass/s);
  t.notMatch(agent.briefing, 'finish-task', 'it has a tool of its own for that');
  t.hasStrict(await agent.shell('echo allowed'), { status: 0, output: 'allowed\n' });
  t.match(await agent.stop('Done.'), { refused: true, output: /check "unit" failed.*1 failed, with \*\*\*/s });
  t.strictSame(agent.sent('status'), [{ state: 'INPROGRESS' }]);

  await agent.shell('touch fixed');
  t.notOk((await agent.stop('Really done.')).refused);
  await agent.verdictBecomes('passed');
  t.hasStrict(await h.get(`/v1/runs/${agent.id}/contract`), { hooks: ['warp'], handoff: { summary: 'Really done.' } });
  t.strictSame(agent.sent('followup'), []);
});

await t.test('after three refusals it may stop, and the runtime reports failure', async (t) => {
  const noisy = {
    checks: [{ id: 'unit', command: String.raw`head -c 9000 /dev/zero | tr '\0' '\033'; echo '"\'; false` }],
  };
  const agent = await start(t, { ...CONTRACT, verifier: noisy });
  for (let times = 0; times < 3; times++) t.match(await agent.stop(), { refused: true, output: /"unit" failed/ });
  t.notOk((await agent.stop()).refused);
  t.match((await h.warp.until('finish-task', agent.id)).body, /"success":false.*3 refusals/);
});

await t.test('an agent that has told Warp that it is blocked may stop', async (t) => {
  const agent = await start(t, CONTRACT);
  const message = 'Cause: the build is broken. Owner: ops. Action: mend the build.';
  h.warp.runs.set(agent.id, { state: 'BLOCKED', status_message: { message } });
  t.notOk((await agent.stop()).refused);
});

await t.test('rules deny a command once, and text that is typed into a running one', async (t) => {
  const agent = await start(t, under('deny_destructive_bash'));
  t.match(await agent.shell('rm -rf src'), { refused: true, output: /rm deletes recursively/ });
  t.equal((await eventsOf(agent, 'rule_blocked')).length, 1, 'though two events announce it');
  for (const [input, refused] of [
    ['rm -rf src', true],
    ['ls\rgit reset --hard\r', true],
    ['print(1)\nrm -rf src', true],
    ['\u0003rm -rf src\n', true],
    ['DROP TABLE orders;', true],
    ['print("it\'s fine")', false],
    ['y', false],
    ['\u0003', false],
  ]) {
    t.equal((await tool(agent, 'ShellWrite', { block_id: '1', input, mode: 'line' })).refused, refused, input);
  }
});

await t.test('rules see every file of an edit, and MCP calls', async (t) => {
  const agent = await start(t, under('read_only', 'deny_mcp_mutation'));
  const edit = async (...edits) => (await tool(agent, 'Write', { edits })).refused;
  t.notOk(await edit({ kind: 'create', file_path: '/tmp/a' }, { kind: 'create', file_path: '/tmp/b' }));
  t.ok(await edit({ kind: 'create', file_path: '/tmp/a' }, { kind: 'edit', file_path: 'b' }));
  t.ok(await edit({ kind: 'edit', file_path: '/tmp/a', move_to: '/workspace/a' }));
  t.notOk((await tool(agent, 'Read', { files: [{ path: 'a' }] })).refused);
  t.notOk((await tool(agent, 'MCP:get_issue', {})).refused);
  t.match(await tool(agent, 'MCP:delete_issue', {}), { refused: true, output: /deny_mcp_mutation/ });
});

await t.test('while the runtime is away, a call is denied with the reason, and a stop is checked later', async (t) => {
  const agent = await start(t, CONTRACT);
  await h.stop();
  t.match(await agent.shell('true'), { refused: true, output: /cannot be reached/ });
  t.notOk((await agent.stop('Done.')).refused);
  await h.boot();
  t.match((await agent.next()).output, /check "unit" failed/);
});
