import t from 'tap';
import { Harness } from '../../support/harness.js';
import { CONTRACT, finishTask, HookedAgent } from '../../support/hooked-agent.js';
import { inspect, launch, lists, nextFrame, region, sees, signedIn, signIn, visit } from './browser.js';

const READER = 'a-token-that-only-reads';
const [oz, browser] = await Promise.all([Harness.start(t, { read_token: READER }), launch(t)]);
const open = (t, id, token) => signedIn(t, browser, `${oz.url}/runs/${id}`, token);

const FINDING = 'The cache outlives its source.';
const DOCUMENT = `# Findings

${FINDING} See [the second list](#next-steps-1) and [the café](#café-menu).

| Query | Time |
|---|--:|
| \`by_date\` | 910 ms |

## Next steps

${'A paragraph that pushes the next heading out of view.\n\n'.repeat(30)}
## Café menu

${'Another.\n\n'.repeat(30)}
## Next steps

1. Expire it.
   - Soon

> Or never.
`;

const parent = await oz.dispatch({ title: 'Plan the release' });
const child = await HookedAgent.start(oz, {
  title: 'Find the stale read',
  contract: { title: 'Research', objective: 'The question is answered' },
  env: { OZ_PARENT_RUN_ID: parent },
});
await child.sh('oz-document findings', '# Draft\n\nNothing yet.\n');
const { url } = JSON.parse((await child.sh('oz-document findings', DOCUMENT)).stdout);
await child.bash(finishTask('success', `The **cache** is stale. Read [the findings](${url}#next-steps-1).`));

const agent = await HookedAgent.start(oz, {
  title: 'Fix the totals',
  contract: {
    ...CONTRACT,
    budget_usd: 10,
    constraints: [
      { id: 'safe', description: 'Delete nothing', rule: 'deny_destructive_bash' },
      { id: 'small', description: 'Keep the change small' },
    ],
    verifier: {
      checks: [
        ...CONTRACT.verifier.checks,
        { id: 'lint', command: String.raw`printf '\033[32m<ok>\033[0m'`, required: false },
      ],
    },
  },
});
await agent.bash('git reset --hard');
await agent.bash(finishTask('success', 'Done.'));
await agent.bash(finishTask('failure', 'Cause: the test needs a database.\nOwner: platform.\nAction: provide one.'));
await agent.exit();

async function landsOn(t, page, id) {
  await page.locator(`[id="${id}"]`).waitFor();
  await page.waitForFunction((id) => {
    const { top } = document.getElementById(id).getBoundingClientRect();
    return top >= 0 && top < innerHeight;
  }, id);
  t.equal(decodeURIComponent(new URL(page.url()).hash), `#${id}`);
  t.equal(await page.getByText(FINDING).count(), 1, 'the content is shown exactly once');
}

await t.test("a handoff's link leads to the document, shown once, at its anchor", async (t) => {
  const page = await open(t, child.id);
  const link = region(page, 'Handoff').getByRole('link', { name: 'the findings' });
  t.equal(await link.getAttribute('href'), `${url}#next-steps-1`);
  t.equal(await region(page, 'Handoff').locator('strong').innerText(), 'cache');
  await sees(region(page, 'Verdict'), 'Passed');
  await sees(region(page, 'Documents'), '2 revisions');
  await sees(region(page, 'Parent'), 'Plan the release');
  await inspect(t, page, 'contract-passed');
  await link.click();
  await landsOn(t, page, 'next-steps-1');
  await page.getByRole('link', { name: 'the café' }).click();
  await landsOn(t, page, 'café-menu');
  t.equal(await page.locator('article ol').evaluate(({ start }) => start), 1);
  await inspect(t, page, 'document');

  await page.getByLabel('Revision').selectOption('1');
  await sees(page, 'Nothing yet.');
  await sees(page, 'This is an earlier revision');
  t.equal(await page.getByText(FINDING).count(), 0);
  await page.goto(`${url}-other`);
  await sees(page, 'Document not found');
  await page.goto(`/runs/${parent}`);
  await sees(region(page, 'Children'), 'Find the stale read');
  t.equal(await region(page, 'Contract').count(), 0);
});

await t.test('a visitor who must sign in first lands on the same anchor', async (t) => {
  const page = await visit(t, browser, `${url}#next-steps-1`);
  await page.getByLabel('Token').waitFor();
  t.notMatch(await page.content(), FINDING);
  await signIn(page, READER);
  await landsOn(t, page, 'next-steps-1');
});

await t.test("a document's HTML stays text, its images are not loaded, and only safe links are links", async (t) => {
  const odd = `<script>document.title = 'ran'</script> <b>bold</b>

![a chart](https://images.example/chart.png) [script](javascript:alert(1)) [file](src/a.ts) [login](https://a:b@site.example/)
[docs](https://docs.example/)

${'*'.repeat(20_000)}deep${'*'.repeat(20_000)}`;
  await child.sh('oz-document odd', odd);
  const page = await open(t, `${child.id}/documents/odd`);
  const article = page.getByRole('article');
  await sees(article, '<b>bold</b>');
  await sees(article, 'deep');
  await nextFrame(page);
  t.equal(await article.locator('script, b, img').count(), 0);
  t.strictSame(await article.locator('a').evaluateAll((links) => links.map(({ href, rel }) => `${href} ${rel}`)), [
    'https://images.example/chart.png noreferrer nofollow',
    'https://docs.example/ noreferrer nofollow',
  ]);
});

await t.test('the list shows verdicts, and filters by them', async (t) => {
  const page = await signedIn(t, browser, `${oz.url}/runs`);
  await sees(page.locator('.cell-verdict'), 'Blocked');
  await inspect(t, page, 'runs-verdicts');
  await page.getByLabel('Verdict').selectOption('blocked');
  await lists(page, ['Fix the totals']);
});

await t.test('a blocked run shows why, with its output and diagnostics, and a reader can change nothing', async (t) => {
  const [{ id: regrade }] = await agent.history();
  await oz.request('POST', `/v1/runs/${agent.id}/verifications`, { body: { regrade } });
  const page = await open(t, agent.id, READER);
  await sees(region(page, 'Verdict'), 'The required check "unit" failed');
  await sees(page.getByRole('group', { name: 'Output of unit' }), '1 failed, with ***');
  await sees(page.getByRole('group', { name: 'Output of lint' }), /^<ok>$/);
  await sees(region(page, 'History'), /Diagnostic#\d+ graded again by admin: blocked. This changes no verdict/);
  t.match(
    await region(page, 'Contract').innerText(),
    /Unmet\s+Tests pass[^]*Delete nothing[^]*Enforced by hooks[^]*Advice/,
  );
  t.equal(await page.getByRole('button', { name: /Waive|Check again/ }).count(), 0);
});

await t.test('an admin checks again, and waives with a reason', async (t) => {
  const page = await open(t, agent.id);
  await page.getByText(/^Events/).click();
  await sees(page, 'Its finish-task was refused');
  await sees(page, /^deny_destructive_bash: .*git reset --hard/);
  await sees(page, '1 failed, with ***');
  await inspect(t, page, 'contract-blocked');
  await page.getByRole('button', { name: 'Check again' }).click();
  await sees(page, 'Checked again: blocked');
  await sees(region(page, 'History'), 'On request, by admin');

  await page.getByRole('button', { name: 'Waive', exact: true }).click();
  await page.getByLabel('Reason').fill('  ');
  await page.getByRole('button', { name: 'Waive run' }).click();
  await sees(page, 'must say why');
  await inspect(t, page, 'waive');
  await page.getByLabel('Reason').fill('The <test> is wrong');
  await page.getByRole('button', { name: 'Waive run' }).click();
  await sees(region(page, 'Verdict'), /By admin, .*The <test> is wrong/);
  t.equal((await oz.show(agent.id)).verdict, 'waived');
  await inspect(t, page, 'contract-waived');
});
