import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import t from 'tap';
import { RULES } from '#src/contracts/contract.js';
import { findFinishTask } from '#src/contracts/gate/finish-task.js';
import { readHookEvent } from '#src/contracts/gate/hook-events.js';
import { judge } from '#src/contracts/rules/judge.js';
import { riskOf } from '#src/contracts/rules/risk.js';

const shell = (command, cwd) => ({ kind: 'shell', command, cwd });
const blockers = (call) => RULES.filter((rule) => judge([rule], call)).join(' ');
const callOf = (tool_name, tool_input, cwd = '/workspace') =>
  readHookEvent(JSON.stringify({ hook_event_name: 'PreToolUse', tool_name, tool_input, cwd })).call;

function table(file) {
  const rows = [];
  let rules;
  for (const line of readFileSync(new URL(`../../../support/fixtures/${file}`, import.meta.url), 'utf8').split('\n')) {
    if (/^\[[a-z_ ]*\]$/.test(line)) rules = line.slice(1, -1);
    else if (line.startsWith('  ')) rows.at(-1).text += `\n${line.slice(2)}`;
    else if (line && !line.startsWith('#')) rows.push({ rules, text: line });
  }
  return rows;
}

for (const [file, least, call] of [
  ['commands.txt', 400, shell],
  ['agent-commands.txt', 190, shell],
  ['indirect-commands.txt', 500, shell],
  ['mcp-tools.txt', 60, (name) => callOf(`mcp__my_server__${name}`, {})],
]) {
  t.test(`each row of ${file} is blocked by its rules and by no other`, async (t) => {
    const rows = table(file);
    t.ok(rows.length >= least, `${rows.length} rows`);
    const wrong = rows.map((row) => ({ ...row, got: blockers(call(row.text)) })).filter((row) => row.got !== row.rules);
    t.strictSame(
      wrong.map(({ text, rules, got }) => `${text}: [${got}], not [${rules}]`),
      [],
    );
  });
}

t.test('read_only follows the folder that a tool works in', async (t) => {
  const patch = (path) => ({ command: `*** Begin Patch\r\n*** Add File: /tmp/a\r\n*** Update File: ${path}\r\n` });
  for (const [blocked, ...call] of [
    [true, 'Write', { file_path: '/workspace/a' }],
    [true, 'Edit', { file_path: 'a' }],
    [true, 'NotebookEdit', { notebook_path: '../workspace/a' }, '/tmp'],
    [true, 'edit_files', {}],
    [true, 'apply_patch', patch('a')],
    [true, 'shell', { command: ['bash', '-lc', "echo 'a' > b"] }],
    [true, 'Bash', { command: 'touch a' }, '/workspace/app'],
    [false, 'Write', { file_path: '/tmp/a' }],
    [false, 'Write', { file_path: '~/.claude/plans/a.md' }],
    [false, 'apply_patch', patch('/tmp/b')],
    [false, 'Read', { file_path: 'a' }],
    [false, 'Bash', { command: 'touch a' }, '/tmp'],
    [false, 'exec_command', { cmd: 'touch a', workdir: '/tmp' }],
  ])
    t.equal(blockers(callOf(...call)), blocked ? 'read_only' : '', JSON.stringify(call));
});

t.test("a risk is what could lose the workspace's files", async (t) => {
  for (const command of [
    'rm a',
    'sudo rm -rf "$dir"',
    'mv a b',
    'echo > a',
    'sed -i s/a/b/ a',
    'git -C app reset --hard',
    'git stash',
    'git worktree remove --force ../old',
    'git -C /tmp/clone worktree remove --force old',
    'git checkout-index -af',
    'git -C /tmp/clone checkout-index -a --prefix=/workspace/',
    'cd /tmp && GIT_WORK_TREE=/workspace git read-tree -u --reset HEAD',
    'git submodule deinit -f vendor',
    'git sparse-checkout set docs',
    'git mv -f a b',
    'git my-alias',
    'mise exec -- git reset --hard',
    'npx prettier --write .',
    'echo "unclosed',
  ])
    t.type(riskOf(shell(command)), 'string', command);
  for (const command of [
    'ls',
    'echo "rm -rf"',
    'rm -rf /tmp/a',
    'echo >> a',
    'mkdir a',
    'git commit -m a',
    'git checkout -b a',
    'git stash list',
    'git push -f',
    'git --version',
    'git add -A && git log -1',
    'git worktree add /tmp/old HEAD~1',
    'git -C /tmp/clone reset --hard',
  ])
    t.equal(riskOf(shell(command)), undefined, command);
  t.ok(riskOf(callOf('apply_patch', { command: '*** Delete File: a' })));
  t.notOk(riskOf(callOf('Edit', { file_path: 'a' })));
});

t.test('finish-task, which no rule sees, carries nothing else past them', async (t) => {
  const call = 'harness-support finish-task --status success --summary';
  t.equal(findFinishTask(`oz ${call} 'rm -rf; npm install' >/dev/null`).summary, 'rm -rf; npm install');
  t.equal(findFinishTask(`oz ${call} -h`).summary, '-h');
  for (const command of [
    `rm -rf -- src ${call} x`,
    `oz ${call} x > a.txt`,
    `find . -delete -exec oz ${call} x \\;`,
    `sh -c 'oz ${call} x' > a.txt`,
    `A=$(rm a) oz ${call} x`,
    `oz ${call} "\${TEXT:-x}"`,
    `oz ${call} x\n"`,
  ])
    t.ok(findFinishTask(command)?.unclear, command);
});

t.test('no mixture of shell syntax makes a judge throw', async (t) => {
  const pieces = table('commands.txt').flatMap(({ text }) => text.split(' '));
  const commands = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((words) => words.join(' '));
  const survives = (command) => {
    const call = shell(command);
    blockers(call);
    riskOf(call);
    findFinishTask(command);
  };
  await t.resolves(fc.assert(fc.property(commands, survives), { seed: 1, numRuns: 1000 }));
});
