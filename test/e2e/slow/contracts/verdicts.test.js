import { existsSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { eventually } from '../../../support/eventually.js';
import { checking, finishTask } from '../../../support/hooked-agent.js';
import { InProcessServer } from '../../../support/in-process-server.js';
import { refusal } from '../../../support/memory-engine.js';
import { MemoryAgent } from '../../../support/memory-agent.js';

// A pass or a waiver belongs to the files that were checked, and the work outlives the workspace.

const h = await InProcessServer.start({ diff_limit: '16KiB', checkpoint_limit: '1MiB', checkpoint_file_limit: '2MiB' });
t.teardown(() => h.close());
const start = (contract) => MemoryAgent.start(h, { contract });
const post = (id, route, body) => h.request('POST', `/v1/runs/${id}/${route}`, { body });
const verdictOf = async ({ id }) => (await h.show(id)).verdict;
const checkpointsOf = async (id) => (await h.get(`/v1/runs/${id}/checkpoints`)).checkpoints;
const workspaces = () => h.engine.workspaces.list();
const GIT = 'git -c user.name=Oz -c user.email=oz@example.com';

/** A command that waits, once it has begun, until `release` is called. Its files are outside the workspace. */
function held(name) {
  const [begun, released] = [`${h.folder}/${name}.begun`, `${h.folder}/${name}.released`];
  return {
    command: `touch ${begun}; until [ -e ${released} ]; do sleep 0.02; done`,
    begun: () => eventually('the check has begun', () => existsSync(begun)),
    release: () => writeFileSync(released, ''),
  };
}

await t.test('a file that changes while the checks of a finish-task run is checked too', async (t) => {
  const hold = held('finish');
  const agent = await start(checking(`test ! -e broken || exit 1; ${hold.command}`));
  const finishing = agent.bash(finishTask('success', 'Done.'));
  await hold.begun();
  await agent.sh('touch broken');
  hold.release();
  t.match((await finishing).refused, /"check-1" failed/);
  t.equal((await agent.exit()).verdict, 'blocked');
});

await t.test('a check that writes the same output each time passes, and is then not run again', async (t) => {
  const agent = await start(checking('echo report >report'));
  t.equal(await agent.stop(), undefined);
  t.equal(await verdictOf(agent), 'passed');
  await agent.exit();
  const [first, last] = await agent.history();
  t.hasStrict(last, { trigger: 'exit', result: 'passed', based_on: first.id });
});

await t.test('a branch that is deleted after its ref was packed undoes the pass', async (t) => {
  const agent = await start(checking('git rev-parse --verify release'));
  await agent.sh(`git init -q . && ${GIT} commit -q --allow-empty -m One && git branch release && git pack-refs --all`);
  t.equal(await agent.stop(), undefined);
  await agent.sh('git branch -D release');
  t.match(await agent.stop(), /"check-1" failed/);
  await agent.exit();
});

await t.test('after the exit, a restore is refused while the checks run, and once they have passed', async (t) => {
  const hold = held('restore');
  const run = await h.run({
    script: 'touch broken',
    contract: checking(`test ! -e broken || { rm broken; exit 1; }; ${hold.command}`),
  });
  const { body: checkpoint } = await post(run.run_id, 'checkpoints');
  const verifying = post(run.run_id, 'verifications');
  await hold.begun();
  t.match(await post(run.run_id, `checkpoints/${checkpoint.id}/restore`), { status: 409, text: /being checked/ });
  hold.release();
  t.equal((await verifying).body.result, 'passed');
  t.equal((await post(run.run_id, `checkpoints/${checkpoint.id}/restore`)).status, 409);
});

await t.test('checking an agent that is at work does not ask for its handoff or its push', async (t) => {
  const agent = await start({ ...checking('true'), require_handoff: true, require_pushed: true });
  t.hasStrict((await post(agent.id, 'verifications')).body, { result: 'passed', reasons: [] });
  t.equal(await verdictOf(agent), 'pending');
  t.equal((await agent.exit()).verdict, 'blocked');
});

await t.test('a waiver lands only on the verification and the work that were meant', async (t) => {
  const agent = await start(
    checking({ id: 'lint', command: 'test -e linted' }, { id: 'security', command: 'test ! -e leak' }),
  );
  const waive = (verification_id) => post(agent.id, 'waiver', { reason: 'Known', verification_id });
  const { body: lint } = await post(agent.id, 'verifications');
  await agent.sh('touch linted leak');
  t.match(await waive(lint.id), { status: 409, text: /work has changed/ });
  const { body: security } = await post(agent.id, 'verifications');
  t.match(await waive(lint.id), { status: 409, body: { detail: /not the one that blocks.*"security" failed/ } });
  t.equal((await agent.standing()).verification_id, security.id);
  t.hasStrict(await waive(security.id), { status: 201, body: { based_on: security.id } });

  await agent.sh('echo more >leak');
  t.equal((await agent.exit()).verdict, 'blocked');
  t.equal((await h.events(agent.id)).filter(({ type }) => type === 'waiver_lapsed').length, 1);
});

await t.test('a diff is served while the agent runs, and stays after its workspace has gone', async (t) => {
  const agent = await start(checking());
  await agent.sh('echo "draft $WARP_API_KEY" >notes');
  t.match(await h.get(`/v1/runs/${agent.id}/diff`), '+draft ***\n');
  t.hasStrict(await h.get(`/v1/runs/${agent.id}/changes`), {
    final: false,
    files: [{ path: 'notes', status: 'added', additions: 1 }],
  });
  await agent.sh('echo final >notes');
  t.equal((await agent.exit()).verdict, 'passed');
  await eventually('the workspace has gone', async () => !(await workspaces()).includes(agent.sandbox));
  t.match(await h.get(`/v1/runs/${agent.id}/diff`), '+final\n');
  t.hasStrict(await h.get(`/v1/runs/${agent.id}/changes`), { final: true, omitted: 0, checkpoint: null });
  t.match(await h.request('GET', `/v1/runs/${agent.id}/diff?repository=shop`), { status: 400, text: /it has none/ });
  t.equal((await h.request('GET', `/v1/runs/${(await h.run()).run_id}/diff`)).status, 404);
});

await t.test('work that the diff cannot hold gets a last checkpoint, or else its workspace stays', async (t) => {
  const large = await h.run({ script: 'seq 9000 >large', contract: checking() });
  const [{ id, trigger }] = await checkpointsOf(large.run_id);
  t.equal(trigger, 'last');
  t.hasStrict(await h.get(`/v1/runs/${large.run_id}/changes`), {
    checkpoint: id,
    omissions: [{ path: 'large', why: 'too_large' }],
  });
  t.equal((await h.request('GET', `/v1/runs/${large.run_id}/diff`)).headers.get('oz-omitted'), '1');
  t.equal((await h.get(`/v1/runs/${large.run_id}/contract`)).workspace_kept_until, null);

  for (const [size, why] of [
    [1_500_000, 'too large for any checkpoint'],
    [3_000_000, 'left out of the checkpoint too'],
  ]) {
    const huge = await h.run({ script: `head -c ${size} /dev/zero >huge`, contract: checking() });
    t.match(await h.get(`/v1/runs/${huge.run_id}/contract`), { verdict: 'passed', workspace_kept_until: /^2/ }, why);
  }
});

await t.test('a workspace that cannot be entered after the exit stays', async (t) => {
  h.engine.intercept = ({ method, args }) => {
    if (method === 'sandboxes.create' && args[1].workspaceOf) throw refusal('container_create', 'It is refused.');
  };
  t.teardown(() => (h.engine.intercept = () => undefined));
  const { run_id } = await h.run({ script: 'echo work >file', contract: checking() });
  t.match(await h.get(`/v1/runs/${run_id}/contract`), { workspace_kept_until: /^2/ });
});

await t.test('a restore after the exit brings the diff up to date', async (t) => {
  const agent = await start(checking('false'));
  await agent.sh('echo first >file');
  const { body: checkpoint } = await post(agent.id, 'checkpoints');
  await agent.sh('echo second >file');
  await agent.exit();
  await post(agent.id, `checkpoints/${checkpoint.id}/restore`);
  t.match(await h.get(`/v1/runs/${agent.id}/diff`), '+first');
});

/** An agent in a clone that has pushed a commit, with `bad` in the file `a`. */
async function pushed(...checks) {
  const agent = await start({ ...checking(...checks), require_pushed: true });
  const origin = `${h.folder}/${agent.id}.git`;
  await agent.sh(
    `git init -q --bare ${origin} && git clone -q ${origin} shop && cd shop && ${GIT} commit -q --allow-empty -m One`,
  );
  await agent.hook('SessionStart');
  await agent.sh(`cd shop && echo bad >a && git add a && ${GIT} commit -qm Two && git push -q origin HEAD`);
  return agent;
}

await t.test('checks that mend a tracked file after the exit do not pass the commit that lacks the mend', async (t) => {
  const agent = await pushed('sed -i s/bad/good/ a', 'grep -q good a');
  t.equal((await agent.exit()).verdict, 'blocked');
  t.match((await agent.standing()).reasons, [{ message: /not committed: shop\/a/ }]);
});

await t.test('neither a repository that a check makes nor one that the agent has removed again blocks', async (t) => {
  const agent = await pushed(
    `[ -d fixture ] || { git init -q fixture && cd fixture && touch a && git add a && ${GIT} commit -qm A; }`,
  );
  await agent.sh('git clone -q shop scratch');
  await h.get(`/v1/runs/${agent.id}/diff`);
  await agent.sh('rm -rf scratch');
  t.equal(await agent.stop(), undefined);
  await agent.sh('git -C shop worktree add -q --detach ../other && touch other/broken');
  t.match(await agent.stop(), 'The worktree other has work that was not judged');
  await agent.exit();
});

await t.test('waiving a finished run takes a last checkpoint before its workspace goes', async (t) => {
  const agent = await start(checking('false'));
  await agent.sh('echo work >file');
  await agent.exit();
  t.equal((await post(agent.id, 'waiver', { reason: 'Known' })).status, 201);
  t.hasStrict(await checkpointsOf(agent.id), [{ trigger: 'last', files: 1, restorable: false }]);
  t.notOk((await workspaces()).includes(agent.sandbox));
});

await t.test('a job in the background cannot weaken a protected file while the checks run', async (t) => {
  const hold = held('protected');
  const constraints = [{ id: 'tests', description: 'Keep the tests', rule: 'protect_paths', paths: ['test'] }];
  const agent = await start({ ...checking(`echo 1 >test/output; ${hold.command}`), constraints });
  await agent.sh(`git init -q . && mkdir test && echo 1 >test/a && git add . && ${GIT} commit -qm One`);
  await agent.hook('SessionStart');
  const stopping = agent.stop();
  await hold.begun();
  await agent.sh(': >test/a');
  hold.release();
  t.match(await stopping, /have changed: test\/a \(changed\)\. /);
  await agent.exit();
});
