import t from 'tap';
import { finishTask } from '#src/demo/conversation.js';
import { SHOP_FIX } from '#src/demo/sample-repository.js';
import { Harness } from '../../support/harness.js';
import { end, SHOP_CONTRACT, shopAgents, verify } from '../../support/shop-agent.js';
import { inspect, launch, region, sees, signedIn } from './browser.js';

const [oz, browser] = await Promise.all([Harness.start(t), launch(t)]);
const { start } = await shopAgents(t, oz);
const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const reasonIn = (dialog) => dialog.getByRole('textbox', { name: 'Reason' });
const withChecks = (commands) => ({
  ...SHOP_CONTRACT,
  require_handoff: false,
  verifier: { checks: Object.entries(commands).map(([id, command]) => ({ id, command })) },
});

async function openDialog(t, agent) {
  const page = await signedIn(t, browser, `${oz.url}/runs/${agent.id}`);
  await press(page, 'Waive');
  const dialog = page.getByRole('dialog');
  await reasonIn(dialog).fill('Only lint fails');
  return { page, dialog };
}

await t.test('a waiver is for the verification that was looked at, and lapses in plain sight', async (t) => {
  const agent = await start(t, { contract: withChecks({ lint: 'test ! -e untidy', security: 'test ! -e unsafe' }) });
  await agent.shell('echo mess >untidy');
  const first = await verify(agent);
  const { page, dialog } = await openDialog(t, agent);
  await sees(dialog, `Verification #${first.id} blocks it`);
  await sees(dialog, '"lint" failed');
  await sees(region(dialog, 'Changes'), 'mess');
  t.equal(await dialog.getByText('removes its workspace').count(), 0);
  await dialog.getByLabel('Filter the files').press('Enter');
  await inspect(t, page, 'waiver');
  t.equal((await oz.show(agent.id)).verdict, 'blocked', 'Enter in the filter waives nothing');

  await agent.shell('echo hole >unsafe');
  await press(dialog, 'Waive run');
  await sees(dialog.getByRole('alert'), /changed/);
  await sees(region(dialog, 'Changes'), 'hole');
  await press(dialog, 'Check again');
  await sees(dialog, '"security" failed');
  const refusal = page.waitForResponse(/\/waiver\?/);
  await press(dialog, 'Waive run');
  t.equal((await refusal).status(), 409);
  t.strictSame((await refusal).request().postDataJSON(), { reason: 'Only lint fails', verification_id: first.id });
  await sees(dialog, (await (await refusal).json()).detail);
  await inspect(t, page, 'waiver-refused');

  await dialog.getByLabel('I have read its reasons').check();
  await press(dialog, 'Waive run');
  await sees(region(page, 'Verdict'), /By admin, .*Only lint fails/);
  await dialog.waitFor({ state: 'detached' });

  await agent.shell('echo more >>unsafe');
  await end(agent);
  await sees(region(page, 'Verdict'), /Waiver #\d+ has lapsed/);
  await page.getByText(/^Events/).click();
  await sees(region(page, 'Timeline'), 'Waiver lapsed');
  await inspect(t, page, 'waiver-lapsed');

  await press(page, 'Waive');
  await sees(dialog, 'a waiver removes its workspace. Its diff and a last checkpoint stay');
  await reasonIn(dialog).fill('Accepted after all');
  await inspect(t, page, 'waiver-after-exit');
  await press(dialog, 'Waive run');
  await sees(region(page, 'Verdict'), 'Accepted after all');
  await sees(region(page, 'Checkpoints'), 'Before the workspace is removed');
  await sees(region(page, 'Changes'), 'more');
});

await t.test('the dialog keeps its reason when the run passes meanwhile', async (t) => {
  const agent = await start(t);
  await agent.shell(finishTask('success', 'Done.'));
  const { page, dialog } = await openDialog(t, agent);
  await agent.shell(SHOP_FIX);
  await agent.shell(finishTask('success', 'Done now.'));
  await sees(dialog, 'The verdict is now passed, so there is nothing to waive');
  t.equal(await reasonIn(dialog).inputValue(), 'Only lint fails');
  t.equal(await dialog.getByRole('button', { name: 'Waive run' }).count(), 0);
  await press(dialog, 'Done');
  await sees(region(page, 'Verdict'), 'Passed');
});

await t.test("a pending verification says why, and a check's result has its folder and its note", async (t) => {
  const agent = await start(t, { contract: withChecks({ unit: 'cd shop && true' }) });
  const [{ note }] = (await verify(agent)).checks;
  t.type(note, 'string');
  const page = await signedIn(t, browser, `${oz.url}/runs/${agent.id}`);
  await sees(region(page, 'History'), note);
  await sees(region(page, 'History'), /^in shop · /);

  const busy = await start(t, { contract: withChecks({ unit: 'sleep 0.3' }) });
  await busy.shell('(while sleep 0.05; do date +%N >>ticks; done) >/dev/null 2>&1 &');
  await page.goto(`/runs/${busy.id}`);
  await press(page, 'Check again');
  await sees(page, 'Checked again: pending');
  await sees(region(page, 'Verdict'), 'the files kept changing');
  await region(page, 'History').getByText('Pending').click();
  await sees(region(page, 'History'), 'the files kept changing');
  await inspect(t, page, 'verification-pending');
});
