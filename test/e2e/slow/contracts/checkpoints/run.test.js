import { execFileSync } from 'node:child_process';
import t from 'tap';
import { eventually } from '../../../../support/eventually.js';
import { Harness, TOKEN } from '../../../../support/harness.js';
import { HookedAgent } from '../../../../support/hooked-agent.js';
import { realisticImages } from '../../../../support/images.js';
import { contentsOf } from '../../../../support/leaks.js';

const READER = 'read-token-for-tests';
const LOOK = 'find . -exec stat -c "%N %A" {} + | sort; cat src/main.c .env';
const h = await Harness.start(t, { read_token: READER, checkpoint_limit: '1MiB' });
const agent = await HookedAgent.start(h, { image: (await realisticImages()).user });
const route = `/v1/runs/${agent.id}/checkpoints`;
const secret = agent.env.WARP_API_KEY;
const listed = async () => (await h.get(route)).checkpoints;
const look = async () => (await agent.sh(LOOK)).stdout;

await agent.sh(`mkdir src empty; echo 'int main;' >src/main.c; chmod 751 src/main.c; ln -s src/main.c link
  echo "$WARP_API_KEY" >.env; touch fixed "key-$WARP_API_KEY"`);
const original = await look();

await t.test('what a risky command destroys comes back, and the verdict on the wreck does not stand', async (t) => {
  await agent.hook('PreToolUse', { tool_name: 'Bash', tool_input: { command: 'ls' } });
  t.strictSame(await listed(), [], 'a harmless command costs no checkpoint');
  await agent.bash('rm -rf src empty link .env fixed && touch stray');
  const [first] = await listed();
  t.hasStrict(first, { trigger: 'risk', files: 5, restorable: true });

  await h.request('POST', `/v1/runs/${agent.id}/verifications`);
  await h.request('POST', `/v1/runs/${agent.id}/waiver`, { body: { reason: 'It will do.' } });
  t.equal((await h.show(agent.id)).verdict, 'waived');
  const { body } = await h.request('POST', `${route}/${first.id}/restore`);
  t.hasStrict(body, { written: 6, removed: 1, left_count: 0 });
  t.equal(await look(), original);
  t.equal((await h.show(agent.id)).verdict, 'pending');
  t.hasStrict(await h.get(`${route}/${body.undo}`), { trigger: 'restore', by: 'admin', added: 1, deleted: 6 });
  t.match(JSON.stringify(await h.get('/v1/telemetry')), /"checkpoints":2.*"restores":1/);
});

await t.test('only an admin gets the files, and secrets are neither stored nor listed in clear', async (t) => {
  const [{ id }] = await listed();
  const download = (token) =>
    fetch(`${h.url}${route}/${id}/archive`, { headers: { authorization: `Bearer ${token}` } });
  const input = Buffer.from(await (await download(TOKEN)).arrayBuffer());
  t.equal(execFileSync('tar', ['-xO', '.env'], { input, encoding: 'utf8' }), `${secret}\n`);
  t.equal((await download(READER)).status, 403);
  t.equal((await h.request('POST', `${route}/${id}/restore`, { token: READER })).status, 403);
  t.match((await h.request('GET', `${route}/${id}`, { token: READER })).text, '"key-***"');
  t.notOk(contentsOf(h.settings.data_dir).includes(secret));
  t.equal((await h.request('GET', `${route}/999`)).status, 404);
});

await t.test('over a limit, the command goes ahead and an event says why there is no checkpoint', async (t) => {
  await agent.sh('head -c 2000000 /dev/zero >huge');
  t.match(await h.request('POST', route), { status: 409, body: { detail: /checkpoint_limit.*largest part is huge/ } });
  t.equal((await agent.bash('rm -rf huge fixed')).status, 0);
  const failures = (await h.events(agent.id)).filter(({ type }) => type === 'checkpoint_failed');
  t.match(failures, [{ detail: { trigger: 'request' } }, { detail: { trigger: 'risk', message: /checkpoint_limit/ } }]);
});

await t.test("a blocked run's workspace is restored after its exit, and a removed one is not", async (t) => {
  t.equal((await agent.exit()).verdict, 'blocked');
  const [{ id }] = await listed();
  t.hasStrict((await h.request('POST', `${route}/${id}/restore`)).body, { written: 1, left_count: 0 });
  t.equal((await h.show(agent.id)).verdict, 'blocked');
  const { body } = await h.request('POST', `/v1/runs/${agent.id}/verifications`);
  t.match(body.checks, [{ status: 'passed' }]);

  await h.request('POST', `/v1/runs/${agent.id}/waiver`, { body: { reason: 'It has no handoff.' } });
  await eventually('the workspace is given up', async () => !(await listed())[0].restorable);
  t.match(await h.request('POST', `${route}/${id}/restore`), { status: 409, body: { detail: /workspace is gone/ } });
  t.equal((await h.request('GET', `${route}/${id}/archive`)).status, 200);
});
