import t from 'tap';
import { Harness } from '../../../support/harness.js';
import { CONTRACT, finishTask, HookedAgent } from '../../../support/hooked-agent.js';
import { beside } from '../../../support/run-cli.js';

const READER = 'a-token-that-only-reads';
const h = await Harness.start(t, { read_token: READER, public_url: 'https://oz.example' });
const { cli } = beside(h);
const json = async (args) => JSON.parse((await cli([...args, '--json'])).stdout);

const noisy = { id: 'noisy', command: String.raw`seq 30; printf '\033]0;title\007end\n'; exit 3`, required: false };
const contract = {
  ...CONTRACT,
  title: 'Fix \x1b[2Jand prove',
  constraints: [{ id: 'small', description: 'Keep the change small' }],
  verifier: { checks: [...CONTRACT.verifier.checks, noisy] },
};
const parent = await h.dispatch();
const agent = await HookedAgent.start(h, { contract, env: { OZ_PARENT_RUN_ID: parent } });
const { id } = agent;
await agent.sh('oz-document notes', '# First\r\n');
await agent.sh('oz-document notes', '# Second\x1b[2J');
await agent.bash(finishTask('failure', 'Cause: the test needs a database.\nOwner: platform.\nAction: provide one.'));
await agent.stop();
await agent.exit();

await t.test('a blocked run shows its contract, history, handoff, documents and family', async (t) => {
  const [sheet, history, shown, listed, parents] = await Promise.all(
    [['contract', id.slice(0, 8)], ['history', id], ['show', id], ['runs'], ['show', parent]].map(
      async (args) => (await cli(args)).stdout,
    ),
  );
  t.match(sheet, /^Fix and prove\nVerdict +blocked\nBecause +The required check "unit" failed/);
  t.match(sheet, /green +unmet +Tests pass.*unit +failed with exit code 1.*small.*only told to the agent/s);
  t.match(
    sheet,
    /Handoff: failure.*\n {2}Cause: the test needs a database.\n {2}Owner: platform.*notes +r2.*after the exit/s,
  );
  t.match(
    history,
    /#\d+ blocked when the agent tried to stop.*1 failed, with \*\*\*.*21 more.*\n {4}22\n.*\n {4}end\n/s,
  );
  t.notMatch(sheet + history + shown, '\x1b');
  t.match(shown, new RegExp(`Verdict +blocked.*\nBecause +The required[^]*Parent +${parent}`));
  t.match(listed, new RegExp(`VERDICT +PARENT.*\n${id} +completed +blocked +${parent}`));
  t.match(parents, new RegExp(`Children +${id}`));

  const { verifications } = await json(['contract', id]);
  t.match((await cli(['history', id, '--entry', `${verifications[0].id}`])).stdout, /\n {4}1\n {4}2\n/);
  t.match(await cli(['history', id, '--entry', '999']), { status: 2, stderr: 'no entry 999' });
  t.match(await cli(['contract', parent]), { status: 1, stderr: 'has no contract' });
});

await t.test('documents are listed, and printed at any revision', async (t) => {
  t.match((await cli(['documents', id])).stdout, `https://oz.example/runs/${id}/documents/notes`);
  t.equal((await cli(['documents', id, 'notes'])).stdout, '# Second\n');
  t.equal((await cli(['documents', id, 'notes', '--revision', '1', '--raw'])).stdout, '# First\r\n');
  t.match(await cli(['documents', id, 'other']), { status: 4, stderr: 'no such document' });
});

await t.test('wait exits 0 only once the run is waived, which takes an admin and a reason', async (t) => {
  t.match(await cli(['wait', id]), { status: 1, stdout: 'completed, verdict blocked' });
  t.match(await cli(['verify', id]), { status: 1, stdout: /blocked on request by admin.*1 failed/s });
  t.match(await cli(['verify', id, '--regrade']), {
    status: 1,
    stdout: /diagnostic: #\d+ graded again.*changes no verdict/,
  });
  t.match(await cli(['verify', id, '--contract', 'lax']), { status: 2, stderr: 'only with --regrade' });
  t.match(await cli(['verify', id, '--regrade', '--contract', 'lax']), { status: 2, stderr: 'contract' });

  t.match(await cli(['waive', id]), { status: 2, stderr: '--reason' });
  t.match(await cli(['waive', id, '--reason', ' ']), { status: 2, stderr: 'must say why' });
  const reader = { env: { OZ_RUNTIME_URL: h.url, OZ_RUNTIME_TOKEN: READER } };
  t.equal((await cli(['waive', id, '--reason', 'Fine'], reader)).status, 5);
  t.match(await cli(['waive', id, '--reason', 'The test is wrong']), {
    status: 0,
    stdout: 'waived by admin: The test is wrong',
  });
  t.match(await cli(['waive', id, '--reason', 'Again']), { status: 1, stderr: 'Only a blocked run' });
  t.match(await cli(['wait', id]), { status: 0, stdout: 'verdict waived' });

  t.match((await cli(['telemetry', id])).stdout, /^passes +0\nfailures +3\nwaivers +1\n/);
  t.match((await cli(['telemetry'])).stdout, new RegExp(`Overall[^]*DAY[^]*${id} +waived +0 +3 +1`));
});

await t.test('a pass gives 0, however the idle agent then ends', async (t) => {
  const passing = await HookedAgent.start(h);
  await passing.bash('touch fixed');
  await passing.bash(finishTask('success', 'Fixed.'));
  t.match(await cli(['verify', passing.id]), { status: 0, stdout: /passed on request/ });
  await h.cancel(passing.id, { force: true });
  t.match(await cli(['wait', passing.id]), { status: 0, stdout: 'cancelled, verdict passed' });
});
