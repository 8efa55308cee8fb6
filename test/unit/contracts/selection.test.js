import t from 'tap';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

const titled = (title, more) => ({ title, objective: 'It is done', ...more });
const check = (more) => ({ verifier: { checks: [{ id: 'unit', command: 'npm test', ...more }] } });
const { contracts, request, dispatch } = await offlineApp(t, {
  default_contract: titled('default', { require_handoff: false, budget_usd: 2.5, ...check({ required: false }) }),
  contract_rules: [
    { image: 'corp.example/*', worker_id: 'east', contract: titled('by image and worker') },
    { metadata: { team: 'ml' }, contract: 'strict@1' },
  ],
});
await contracts.presets.save('verifiers', 'node-ci', check().verifier, 'test');
await contracts.presets.save('contracts', 'strict', titled('strict v1', { verifier: 'node-ci' }), 'test');
await contracts.presets.save('contracts', 'strict', titled('strict v2'), 'test');

let runs = 0;
async function under(changes) {
  const run_id = `run-${++runs}`;
  const { status, body } = await dispatch({ ...fixture('raw'), run_id, ...changes });
  return status === 202 ? (await request('GET', `/v1/runs/${changes.run_id ?? run_id}/contract`)).body : body;
}

await t.test(
  "a run's contract is the dispatch's, a rule's, its metadata's or the default, in that order",
  async (t) => {
    const east = { docker_image: 'corp.example/app', worker_id: 'east' };
    const named = { WARP_METADATA_CONTRACT: ' Strict ' };
    const cases = [
      [{ contract: titled('inline'), ...east }, 'inline', 'contract'],
      [{ contract: 'strict' }, 'strict v2', 'contract (strict@2)'],
      [{ ...east, env: named }, 'by image and worker', 'contract_rules[0].contract'],
      [{ env: { ...named, WARP_METADATA_TEAM: 'ml' } }, 'strict v1', 'contract_rules[1].contract (strict@1)'],
      [{ ...east, worker_id: 'west', env: named }, 'strict v2', 'WARP_METADATA_CONTRACT (strict@2)'],
      [{ env: { WARP_METADATA_CONTRACT: '' } }, 'default', 'default_contract'],
    ];
    for (const [changes, title, source] of cases)
      t.hasStrict(await under(changes), { contract: { title }, source, verdict: 'pending' });
    t.hasStrict((await under({})).contract, {
      require_handoff: false,
      budget_usd: 2.5,
      verifier: { checks: [{ required: false, timeout: '10m' }] },
    });
  },
);

await t.test('it is copied and hashed at acceptance', async (t) => {
  const before = await under({ run_id: 'copied', contract: 'strict@1' });
  await contracts.presets.save('verifiers', 'node-ci', check({ command: 'npm run ci' }).verifier, 'test');
  t.strictSame((await request('GET', '/v1/runs/copied/contract')).body, before);
  t.not((await under({ contract: 'strict@1' })).digest, before.digest);
  t.equal(
    (await under({ contract: { verifier: 'node-ci@1', objective: 'It is done', title: 'strict v1' } })).digest,
    before.digest,
  );
});

await t.test('a contract that cannot be read refuses the dispatch, by field', async (t) => {
  const constraint = (more) => titled('a', { constraints: [{ id: 'safe', description: 'Delete nothing', ...more }] });
  const refused = [
    [{ title: 'a' }, 'contract.objective'],
    [titled(' '), 'contract.title'],
    [titled('a', { require_handof: false }), 'contract.require_handof'],
    [titled('a', check({ timout: '1s' })), 'contract.verifier.checks[0].timout'],
    [titled('a', check({ timeout: '10' })), 'contract.verifier.checks[0].timeout'],
    [
      titled('a', { verifier: { checks: [...check().verifier.checks, ...check().verifier.checks] } }),
      'contract.verifier.checks[1].id',
    ],
    [titled('a', { criteria: [{ id: 'a', description: 'b', check: 'absent' }] }), 'contract.criteria[0].check'],
    [titled('a', { verifier: 'node-ci@9' }), 'contract.verifier'],
    [constraint({ rule: 'deny_destructive' }), 'contract.constraints[0].rule'],
    [constraint({ hard: true }), 'contract.constraints[0].rule'],
    ['absent', 'contract'],
    [7, 'contract'],
  ];
  for (const [contract, field] of refused) t.hasStrict(await under({ contract }), { status: 400, field });
  t.hasStrict(await under({ env: { WARP_METADATA_CONTRACT: 'absent' } }), {
    status: 400,
    field: 'WARP_METADATA_CONTRACT',
  });
  await t.rejects(
    offlineApp(t, { default_contract: titled('a', { budget: 1 }) }),
    /default_contract\.budget is not known/,
  );
});

await t.test("a follow-up stays under its run's contract, and other runs have none", async (t) => {
  await under({ run_id: 'strictly', contract: 'strict' });
  t.equal(
    (await under({ run_id: 'strictly', execution_id: '43' })).contract.title,
    'strict v2',
    'not under the default',
  );
  const plain = await offlineApp(t);
  await plain.dispatch({ run: { ...fixture('stock').run, run_id: 'held', contract: titled('first') } });
  for (const run_id of ['held', 'free']) await plain.dispatch({ ...fixture('raw'), run_id, execution_id: '43' });
  t.equal((await plain.request('GET', '/v1/runs/held/contract')).body.contract.title, 'first');
  t.equal((await plain.request('GET', '/v1/runs/free')).body.verdict, null);
  t.equal((await plain.request('POST', '/v1/runs/free/waiver', { body: { reason: 'None' } })).status, 409);
});
