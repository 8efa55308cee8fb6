import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import t from 'tap';
import { beside, scratch } from '../../../../support/run-cli.js';
import { eventually } from '../../../../support/eventually.js';
import { Harness } from '../../../../support/harness.js';
import { HookedAgent } from '../../../../support/hooked-agent.js';

const h = await Harness.start(t, {
  checkpoint_before_risk: 'require',
  checkpoint_max_files: 20,
  sweep_interval: '200ms',
});
const { cli } = beside(h);
const agent = await HookedAgent.start(h);
const run = agent.id.slice(0, 8);

await t.test('a checkpoint is taken, shown, downloaded and, after a crash, restored', async (t) => {
  t.match(await cli(['checkpoints', run]), { status: 0, stderr: 'no checkpoints' });
  await agent.sh(`mkdir node_modules; echo one >a; touch "$(printf 'red\\033[31m')"`);
  const taken = await cli(['checkpoint', run, '--reason', 'By hand']);
  t.match(taken.stdout, /^1 .*\+2 ~0 -0.*request: By hand.*excluded +node_modules/ms);
  const shown = await cli(['checkpoints', run, '1']);
  t.match(shown.stdout, /added +a\n +added +red\n/);

  const folder = scratch(t);
  const path = (await cli(['download', run, '1', '--out', folder])).stdout.trim();
  t.equal(execFileSync('tar', ['-xOf', path, 'a'], { encoding: 'utf8' }), 'one\n');
  t.equal(statSync(path).mode & 0o777, 0o600);
  t.match(await cli(['download', run, '1', '--out', path]), { status: 1, stderr: 'never overwrites' });
  t.match((await cli(['download', run, '1', '--out', '-'])).stdout, 'one\n');

  await agent.sh('echo two >a; touch b');
  await h.restart();
  t.match(await cli(['restore', run, '1']), { status: 0, stdout: /1 put back, 1 removed.*restore checkpoint 2/s });
  t.equal((await agent.sh('cat a b')).stdout, 'one\n');
  t.match(JSON.parse((await cli(['checkpoints', run, '--json'])).stdout).checkpoints, [{ id: 1 }, { id: 2 }]);
  await agent.sh('rm -r node_modules');
  t.match(await cli(['restore', run, '1']), {
    status: 0,
    stdout: /^Restored checkpoint 1 in part.*Still gone.*\(1\)\n +excluded +node_modules/s,
  });
  t.hasStrict(JSON.parse((await cli(['restore', run, '1', '--json'])).stdout), {
    left_count: 1,
    missing_count: 1,
    left: [{ path: 'node_modules', why: 'excluded', missing: true }],
  });
  t.match(await cli(['restore', run, '9']), { status: 4, stderr: 'no checkpoint with that id' });
  t.equal((await cli(['restore', run, 'last'])).status, 2);
});

await t.test('where a checkpoint is required, a risky command with none is refused', async (t) => {
  t.equal((await agent.bash('rm -rf a')).status, 0);
  await agent.sh('touch $(seq 30)');
  t.match((await agent.bash('rm -rf ./*')).refused, /needs a checkpoint first.*checkpoint_max_files/);
  t.match((await cli(['checkpoints', run])).stdout, /^1 .*^- .* failed .*risk: The workspace has more than 20 files/ms);
  t.match(JSON.parse((await cli(['checkpoints', run, '--json'])).stdout).failures, [
    { trigger: 'risk', by: null, message: /checkpoint_max_files/ },
  ]);
});

await t.test("a run has none of another run's checkpoints, and none without a contract", async (t) => {
  const other = await h.started();
  t.match(await cli(['checkpoint', other]), { status: 1, stderr: 'no contract' });
  t.equal((await h.request('POST', `/v1/runs/${other}/checkpoints/1/restore`)).status, 404);
});

await t.test('a volume that is mounted in the workspace is no part of it', async (t) => {
  const volume = mkdtempSync(join(process.env.RIG, 'volume-'));
  const mounted = await HookedAgent.start(await Harness.start(t, { volumes: [`${volume}:/workspace/shared cache`] }));
  const route = `/v1/runs/${mounted.id}/checkpoints`;
  const { body } = await mounted.h.request('POST', route);
  t.strictSame(body.omissions, [{ path: 'shared cache', why: 'mount' }]);
  await mounted.sh('touch made "shared cache/made"');
  t.equal((await mounted.h.request('POST', `${route}/${body.id}/restore`)).body.removed, 1);
  t.strictSame(readdirSync(volume), ['made']);
});

await t.test('a waiver says that the workspace stays if no last checkpoint can be taken', async (t) => {
  const crowded = await HookedAgent.start(h);
  await crowded.sh('touch $(seq 30)');
  await crowded.exit();
  t.match(await cli(['waive', crowded.id, '--reason', 'It will do']), { status: 0, stderr: 'Its workspace stays' });
  t.match((await cli(['checkpoints', crowded.id])).stdout, /failed .*last: The workspace has more than 20 files/);
});

await t.test('retention takes the content too', async (t) => {
  await agent.sh('rm $(seq 30)');
  await agent.exit();
  await h.request('POST', `/v1/runs/${agent.id}/waiver`, { body: { reason: 'Done with it.' } });
  h.settings.retention = '100ms';
  await h.restart();
  const db = new Sqlite(`${h.settings.data_dir}/runtime.db`, { readonly: true });
  t.teardown(() => db.close());
  await eventually('no content is left', () => !db.prepare('SELECT 1 FROM checkpoint_chunks').get());
  t.equal((await h.request('GET', `/v1/runs/${agent.id}/checkpoints`)).status, 404);
});
