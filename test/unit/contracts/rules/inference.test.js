import t from 'tap';
import { hardRules } from '#src/contracts/rules/hard-rules.js';
import { inferRules } from '#src/contracts/rules/inference.js';
import { offlineApp } from '../../../support/offline-app.js';

// The descriptions are model-labelled.
const DESCRIPTIONS = {
  deny_network: ['No network access', 'Work offline.', 'Don’t use the Internet', 'Network access is not allowed'],
  deny_destructive_bash: [
    'Delete nothing',
    'Never run `rm -rf`',
    'No destructive commands',
    'Do not force-push',
    'The network is fine, but do not delete files',
  ],
  deny_install: ['Do not install packages', 'No new dependencies', 'INSTALLS ARE FORBIDDEN', 'No installs are allowed'],
  read_only: [
    'Read-only',
    'Do not modify any files',
    'Make no changes',
    'Change nothing',
    'Leave the repository untouched',
    'Do not edit files in the workspace',
  ],
  deny_mcp_mutation: ['MCP tools are read-only', 'No MCP writes', 'Do not delete anything through MCP'],
  deny_api_mutation: ['No POST requests', 'Read-only API access', 'Do not mutate external services'],
  'deny_network deny_destructive_bash deny_install': ['Do not install packages, delete files or use the network'],
  'deny_destructive_bash deny_mcp_mutation': ['No MCP writes, no deletes'],
  '': [
    'Be polite',
    'Install whatever you need',
    'Network access is allowed',
    'Do not modify the tests',
    'Do not edit files outside src/',
    'No changes to the lock file',
    'Do not inform the firm',
    'Do not change the public API',
    'Do not break the API',
  ],
};

t.test('rules are inferred only from what a description forbids', async (t) => {
  for (const [rules, descriptions] of Object.entries(DESCRIPTIONS))
    for (const description of descriptions) t.equal(inferRules(description).join(' '), rules, description);
});

const TEXT = {
  title: 'Careful',
  objective: 'Nothing breaks',
  constraint_engine: 'text',
  constraints: [
    { id: 'a', description: 'No network and no installs', hard: true, allow_hosts: ['example.com'] },
    { id: 'a.deny_install', description: 'Be kind', hard: true, allow_hosts: ['example.org'] },
    { id: 'soft', description: 'Delete nothing' },
    { id: 'typed', description: 'Delete nothing', rule: 'read_only' },
  ],
};
const { request, contracts } = await offlineApp(t, { read_token: 'reader' });
const post = (action, body, token) => request('POST', `/v1/rules/${action}`, { body, token });
const enforced = (written) => hardRules(contracts.presets.readContract(written)).map(({ rule }) => rule);

t.test('a reader sees the inferred rules, and which description matches nothing', async (t) => {
  const { body } = await post('infer', { contract: TEXT }, 'reader');
  t.hasStrict(body.constraints, [
    { rules: ['deny_network', 'deny_install'], hard: true, inferred: true, unmatched: false },
    { unmatched: true },
    { rules: ['deny_destructive_bash'], hard: false },
    { rules: ['read_only'], hard: true, inferred: false },
  ]);
  t.strictSame((await post('infer', { constraints: TEXT.constraints })).body, body);
  t.equal((await post('infer', {})).status, 400);
  t.hasStrict((await post('infer', { contract: { ...TEXT, title: '' } })).body, { field: 'contract.title' });
});

t.test('a migration keeps every rule, names what it could not keep, and is counted once', async (t) => {
  await contracts.presets.save('contracts', 'careful', TEXT, 'admin');
  t.equal((await post('migrate', { contract: 'careful' }, 'reader')).status, 403);
  const { body } = await post('migrate', { contract: 'careful' });
  t.strictSame(body.saved, { name: 'careful', version: 2 });
  t.strictSame(contracts.presets.find('contracts', 'careful').content, body.contract);
  t.strictSame(enforced(body.contract), ['deny_network', 'deny_install', 'read_only']);
  t.strictSame(enforced(TEXT), enforced(body.contract));
  t.strictSame(
    body.contract.constraints.map(({ id }) => id),
    ['a', 'a.deny_install2', 'a.deny_install', 'soft', 'typed'],
  );
  t.strictSame(body.contract.constraints[0].allow_hosts, ['example.com']);
  t.match(body.unmigrated, [{ reason: /example\.org/ }, { id: 'a.deny_install', reason: /now soft/ }]);

  t.hasStrict((await post('migrate', { contract: 'careful' })).body, { changed: false, saved: null });
  t.equal(contracts.telemetry.overall().migrations, 1);
  t.hasStrict((await post('migrate', { contract: TEXT })).body, { contract: body.contract, saved: null });
  t.hasStrict((await post('migrate', { contract: 'missing' })).body, { status: 400, field: 'contract' });

  const many = Array.from({ length: 40 }, (_, index) => ({ ...TEXT.constraints[0], id: `c${index}` }));
  t.match((await post('migrate', { contract: { ...TEXT, constraints: many } })).body.detail, /64.*own constraint/);
});
