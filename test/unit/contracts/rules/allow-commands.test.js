import t from 'tap';
import { contractFaults } from '#src/contracts/contract.js';
import { judgeConstraints } from '#src/contracts/rules/judge.js';
import { riskOf } from '#src/contracts/rules/risk.js';

const hard = (id, rule, ...allow_commands) => ({ rule, constraint: { id, rule, allow_commands } });
const call = (command) => ({ kind: 'shell', command });

// The commands are model-labelled. They are judged, and never run.
const CASES = [
  {
    rule: 'deny_destructive_bash',
    patterns: ['rm -rf node_modules/.cache'],
    allowed: [
      'rm -rf node_modules/.cache',
      `  "rm"   -rf 'node_modules/'.cache # stale`,
      'rm -rf node_modules/.cache 2>/dev/null && npm test',
      'sudo rm -rf node_modules/.cache',
      `sh -c 'rm -rf node_modules/.cache'`,
    ],
    refused: [
      'rm -rf node_modules/.cache; rm -rf src',
      'rm -rf node_modules/.cache src',
      'rm -rf node_modules/.cache$(rm -rf src)',
      'rm -rf $(echo node_modules/.cache)',
      'sh -c "rm -rf $(echo node_modules/.cache)"',
      'A=$(rm -rf src) rm -rf node_modules/.cache',
      'ls | xargs rm -rf node_modules/.cache',
      'rm -rf node_modules/.cache > /dev/sda',
      'rm -rf node_modules/.cache\n"',
      'rm -rf node_modules/xcache',
    ],
  },
  {
    rule: 'deny_destructive_bash',
    patterns: [` rm  -rf "build/"* `, 'rm -rf ~/.cache/*'],
    allowed: ['rm -rf build/a/b', 'rm -rf build/*', 'rm -rf "build/a b"', 'rm -rf build/{a,b}', 'rm -rf ~/.cache/pip'],
    refused: [
      'rm -rf build/../src',
      'rm -rf build/a/../../src',
      'rm -rf build/..',
      'rm -rf build/.*/src',
      'rm -rf build/{a,../src}',
      'rm -rf build/{.,a}./src',
      'rm -rf build/a src',
      'rm -rf build/$name',
      'rm -rf ~/.cache/$name',
      'rm -rf build/`ls`',
      'echo ../src | xargs -I{} rm -rf build/{}',
    ],
  },
  {
    rule: 'deny_destructive_bash',
    patterns: ['npx prisma migrate reset *', 'docker compose exec db *', 'bash -c *', 'rails db:reset'],
    allowed: [
      'npx prisma migrate reset',
      'npx prisma migrate reset --force --skip-seed',
      `docker compose exec db psql -c 'DROP TABLE t'`,
      'bundle exec rails db:reset',
    ],
    refused: [
      'prisma migrate reset',
      `bash -c 'ls; rm -rf src'`,
      `bash -c 'echo $(rm -rf src)'`,
      `docker compose exec db sh -c 'ls && rm -rf /data'`,
    ],
  },
  { rule: 'deny_install', patterns: ['npm ci'], allowed: ['cd web && npm ci | tail'], refused: ['npm ci --force'] },
  { rule: 'read_only', patterns: ['npm ci'], allowed: ['npm ci > /tmp/log'], refused: ['npm ci > src/a.js'] },
  {
    rule: 'deny_api_mutation',
    patterns: ['gh pr create *'],
    allowed: [`gh pr create --body "$(cat <<'EOF'\nIt's fixed...\nEOF\n)"`],
    refused: ['gh pr merge', 'gh pr create --body "$(gh repo delete)"'],
  },
];

t.test('a pattern lets through one command, and nothing beside it or inside it', async (t) => {
  for (const { rule, patterns, allowed, refused } of CASES) {
    const judged = (command) => judgeConstraints([hard('a', rule, ...patterns)], call(command));
    for (const command of allowed) t.strictSame(judged(command), { allowedByPattern: true }, command);
    for (const command of refused) t.hasStrict(judged(command), { broken: { rule }, allowedByPattern: false }, command);
  }
});

t.test('a pattern lifts only its own constraint, and counts only where it was needed', async (t) => {
  const own = hard('own', 'deny_destructive_bash', 'rm *');
  for (const rule of ['deny_destructive_bash', 'read_only'])
    t.equal(judgeConstraints([own, hard('other', rule)], call('rm -r a')).broken.constraint.id, 'other', rule);
  t.strictSame(judgeConstraints([own], call('rm a')), { allowedByPattern: false });
  t.ok(riskOf(call('rm -r a')), 'it still gets its checkpoint');
});

t.test('a pattern must be one command, on a rule that judges commands', async (t) => {
  const faults = (constraint, more) =>
    [
      ...contractFaults({
        title: 'a',
        objective: 'a',
        constraints: [{ id: 'a', description: 'a', ...constraint }],
        ...more,
      }),
    ]
      .map(({ field, message }) => `${field} ${message}`)
      .join();
  const withPattern = (pattern) => faults({ rule: 'deny_install', allow_commands: ['npm ci', pattern] });
  for (const pattern of [
    'a; b',
    'a && b',
    'a | b',
    'a\nb',
    'a &',
    'a > b',
    '(a)',
    'A=1 a',
    'a $b',
    'a "$(b)"',
    'a "',
    '# a',
  ])
    t.match(withPattern(pattern), 'constraints[0].allow_commands[1] must be a single command', pattern);
  t.match(withPattern('* install'), "must begin with a program's name");
  t.equal(withPattern(`psql -c 'DELETE FROM a; DELETE FROM b'`), '');
  for (const rule of ['deny_network', 'deny_mcp_mutation', undefined])
    t.match(faults({ rule, allow_commands: ['a'] }), 'allow_commands goes only with a rule that judges commands');
  t.equal(faults({ hard: true, allow_commands: ['a'] }, { constraint_engine: 'text' }), '');
});
