import { spawnSync } from 'node:child_process';
import t from 'tap';
import { commonHosts } from '#src/proxy/hosts.js';
import { eventually } from '../../support/eventually.js';
import { fixture } from '../../support/fixtures.js';
import { finishTask } from '../../support/hooked-agent.js';
import { InProcessServer } from '../../support/in-process-server.js';
import { MemoryAgent } from '../../support/memory-agent.js';
import { offlineApp } from '../../support/offline-app.js';

const titled = (title, more) => ({ title, objective: 'It is done', ...more });
const checks = (...list) => ({ verifier: { checks: list.map((one) => ({ command: 'true', ...one })) } });
const constraint = (id, more) => ({ id, description: 'Be careful', ...more });
const ids = (items) => items.map(({ id }) => id);

const POLICY = titled('Policy', {
  criteria: [{ id: 'clean', description: 'No secret is committed', check: 'scan' }],
  constraints: [constraint('safe', { rule: 'deny_destructive_bash' })],
  ...checks({ id: 'scan', command: 'test ! -e leak' }),
});

const { contracts, foundation, request, dispatch } = await offlineApp(t, {
  required_contract: POLICY,
  contract_rules: [{ metadata: { team: 'web' }, contract: titled('By rule') }],
});
const { settings } = foundation;
await contracts.presets.save('contracts', 'lax', titled('Lax', { require_handoff: false }), 'test');

let executions = 0;
async function under(changes = {}) {
  const payload = { ...fixture('raw'), run_id: `run-${++executions}`, execution_id: `${executions}`, ...changes };
  const { status, body } = await dispatch(payload);
  return status === 202 ? (await request('GET', `/v1/runs/${payload.run_id}/contract`)).body : body;
}

async function merged(required, own) {
  settings.required_contract = titled('Required', required);
  return (await under({ contract: titled('Own', own) })).contract;
}

t.beforeEach(() => Object.assign(settings, { required_contract: POLICY, default_contract: undefined }));

await t.test('it is added however a contract is chosen, and stands alone where there is none', async (t) => {
  const cases = [
    [{}, 'Policy', 'required_contract'],
    [{ contract: titled('Inline') }, 'Inline', 'contract + required_contract'],
    [{ contract: 'lax' }, 'Lax', 'contract (lax@1) + required_contract'],
    [{ env: { WARP_METADATA_CONTRACT: 'lax' } }, 'Lax', 'WARP_METADATA_CONTRACT (lax@1) + required_contract'],
    [{ env: { WARP_METADATA_TEAM: 'web' } }, 'By rule', 'contract_rules[0].contract + required_contract'],
  ];
  for (const [changes, title, source] of cases) {
    t.hasStrict(await under(changes), {
      source,
      verdict: 'pending',
      criteria: [{ id: 'required.clean', check: 'required.scan' }],
      contract: {
        title,
        constraints: [{ id: 'required.safe', hard: true }],
        verifier: { checks: [{ id: 'required.scan', required: true }] },
      },
    });
  }
  t.equal(contracts.telemetry.overall().required_contracts, cases.length);
  await under({ run_id: 'run-1', execution_id: '1' });
  t.equal(contracts.telemetry.ofRun('run-1').required_contracts, 1, 'a repeated dispatch is not counted');
});

await t.test("a run's own ids replace nothing, and each criterion keeps its check", async (t) => {
  const { criteria, constraints, verifier } = await merged(POLICY, {
    criteria: [{ id: 'required.clean', description: 'Mine', check: 'required.scan' }],
    constraints: [constraint('safe'), constraint('required.safe', { rule: 'deny_destructive_bash', hard: false })],
    ...checks({ id: 'scan' }, { id: 'required.scan', required: false }, { id: 'own.required.scan' }),
  });
  t.hasStrict(verifier.checks, [
    { id: 'required.scan', command: 'test ! -e leak', required: true },
    { id: 'scan' },
    { id: 'own.required.scan-002', required: false },
    { id: 'own.required.scan' },
  ]);
  t.hasStrict(criteria, [{ check: 'required.scan' }, { id: 'own.required.clean', check: 'own.required.scan-002' }]);
  t.hasStrict(constraints, [{ id: 'required.safe', hard: true }, { id: 'safe' }, { id: 'own.required.safe' }]);
});

await t.test('full lists with the longest ids lose nothing', async (t) => {
  const longIds = Array.from({ length: 64 }, (_, index) => String(index).padStart(64, 'x'));
  const full = { constraints: longIds.map((id) => constraint(id)), ...checks(...longIds.map((id) => ({ id }))) };
  const { constraints, verifier } = await merged(full, full);
  for (const list of [constraints, verifier.checks]) {
    t.equal(new Set(ids(list)).size, 128);
    t.equal(ids(list).filter((id) => id.startsWith('required.') && id.length === 64).length, 64);
  }
});

await t.test('the stricter term holds', async (t) => {
  for (const [required, own, expected] of [
    [{}, { require_handoff: false }, { require_handoff: false, require_pushed: undefined, budget_usd: undefined }],
    [{ require_handoff: true }, { require_handoff: false }, { require_handoff: true }],
    [{ require_handoff: false }, {}, { require_handoff: true }],
    [{ require_pushed: true }, { require_pushed: false }, { require_pushed: true }],
    [{ require_pushed: false }, { require_pushed: true }, { require_pushed: true }],
    [{ budget_usd: 5 }, {}, { budget_usd: 5 }],
    [{ budget_usd: 5 }, { budget_usd: 50 }, { budget_usd: 5 }],
    [{ budget_usd: 5 }, { budget_usd: 1 }, { budget_usd: 1 }],
  ]) {
    const contract = await merged(required, own);
    t.strictSame(Object.fromEntries(Object.keys(expected).map((key) => [key, contract[key]])), expected);
  }
});

await t.test("a run's own set-up cannot skip the required one, and the failure of either shows", async (t) => {
  const run = async (required, own) => {
    const { verifier } = await merged(
      { verifier: { checks: [], setup: required } },
      { verifier: { checks: [], setup: own } },
    );
    const { stdout, status } = spawnSync('sh', ['-c', verifier.setup], { encoding: 'utf8' });
    return [stdout, status];
  };
  t.strictSame(await run(`echo "it's required"`, 'echo own; exit 0 # done'), ["own\nit's required\n", 0]);
  t.strictSame(await run('echo required', "exit 3; cat <<'"), ['required\n', 2]);
  t.strictSame(await run('exit 4', 'true'), ['', 4]);
  t.strictSame(await run('echo required', undefined), ['required\n', 0]);
});

await t.test('where both deny the network, only a host that both allow is open', async (t) => {
  const offline = (allow_hosts) => ({ constraints: [constraint('net', { rule: 'deny_network', allow_hosts })] });
  const inWords = (allow_hosts) => ({
    constraint_engine: 'text',
    constraints: [{ id: 'net', description: 'Do not use the network', hard: true, allow_hosts }],
  });
  const open = async (required, own) => [
    ...new Set((await merged(required, own)).constraints.flatMap(({ allow_hosts = [] }) => allow_hosts)),
  ];
  for (const [first, second] of [
    [offline, offline],
    [offline, inWords],
    [inWords, offline],
  ]) {
    t.strictSame(await open(first(['forge.example', 'a.example']), second(['forge.example', 'b.example'])), [
      'forge.example',
    ]);
    t.strictSame(await open(first(), second(['b.example'])), []);
  }
  t.strictSame(await open(offline(['a.example']), {}), ['a.example']);
  t.strictSame(await open({}, offline(['b.example'])), ['b.example']);
  t.equal((await merged(inWords(), {})).constraint_engine, 'text');

  for (const [first, second, common] of [
    ['*.example.com', 'git.example.com', ['git.example.com']],
    ['*.example.com', '*.eu.example.com', ['*.eu.example.com']],
    ['*.example.com', 'example.com', []],
    ['*.example.com:443', 'git.example.com', ['git.example.com:443']],
    ['example.com', 'example.com:22', []],
  ]) {
    t.strictSame([commonHosts([first], [second]), commonHosts([second], [first])], [common, common]);
  }
});

await t.test("a follow-up keeps its run's own contract, and gets the setting as it is now, once", async (t) => {
  const followUp = (more) => under({ run_id: 'followed', ...more });
  settings.required_contract = { ...POLICY, budget_usd: 5, require_handoff: true };
  const first = await followUp({ contract: 'lax' });
  t.strictSame(await followUp(), first);

  settings.required_contract = titled('Newer', checks({ id: 'licence' }));
  const { contract, source } = await followUp();
  t.strictSame(
    [source, ids(contract.verifier.checks), contract.constraints, contract.budget_usd, contract.require_handoff],
    ['contract (lax@1) + required_contract', ['required.licence'], [], undefined, false],
  );

  settings.required_contract = undefined;
  t.hasStrict(await followUp(), { source: 'contract (lax@1)' });
  settings.required_contract = POLICY;
  t.equal((await followUp()).source, 'contract (lax@1) + required_contract', 'one from before the setting gets it');
  t.equal((await followUp({ contract: titled('Other') })).source, 'contract + required_contract');
  t.equal(contracts.telemetry.ofRun('followed').required_contracts, 5);

  await under({ run_id: 'alone' });
  t.equal((await under({ run_id: 'alone' })).source, 'required_contract');
  settings.default_contract = 'lax';
  t.equal((await under({ run_id: 'alone' })).source, 'default_contract (lax@1) + required_contract');
});

await t.test('a preset can be required, and no dispatch is accepted while it is missing', async (t) => {
  settings.required_contract = 'policy';
  t.hasStrict(await under({ contract: 'lax' }), { status: 400, field: 'required_contract' });
  await contracts.presets.save('contracts', 'policy', POLICY, 'test');
  t.hasStrict(await under({ contract: 'lax' }), {
    source: 'contract (lax@1) + required_contract (policy@1)',
    contract: { require_handoff: false },
  });
});

await t.test('its rules and checks hold a real run, whose evidence regrades', async (t) => {
  const h = await InProcessServer.start({ required_contract: POLICY });
  t.teardown(() => h.close(t.passing()));
  const own = titled('Own', checks({ id: 'scan', command: 'rm -f leak' }));
  const agent = await MemoryAgent.start(h, { contract: own });
  t.match((await agent.bash('git reset --hard')).refused, /"required\.safe"/);
  await agent.sh('touch leak');
  t.match((await agent.bash(finishTask('success', 'Done.'))).refused, /"required\.scan" failed/);
  t.hasStrict((await agent.standing()).criteria, [{ id: 'required.clean', status: 'unmet' }]);

  const [{ id: regrade }] = await agent.history();
  for (const body of [{ regrade }, { regrade, contract: (await agent.standing()).contract }]) {
    const { body: entry } = await h.request('POST', `/v1/runs/${agent.id}/verifications`, { body });
    t.hasStrict(entry, { result: 'blocked', reasons: [{ subject: 'required.scan' }] });
  }
});

await t.test('a warm shape serves a run under it', async (t) => {
  const warm = { image: 'task:1', sidecars: [{ image: 'agent:1', mount_path: '/agent' }] };
  const h = await InProcessServer.start({ required_contract: POLICY, standbys: 1, warm_shapes: [warm] });
  t.teardown(() => h.close(t.passing()));
  await eventually('a standby is ready', async () => (await h.get('/v1/status')).standbys === 1);
  const { id } = await h.running();
  t.hasStrict((await h.event(id, 'sandbox_assigned')).detail, { standby: true });
});
