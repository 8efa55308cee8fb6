import t from 'tap';
import { inferRules } from '#src/contracts/rules/inference.js';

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
