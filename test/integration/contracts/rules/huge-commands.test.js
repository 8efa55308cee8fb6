import t from 'tap';
import { RULES } from '#src/contracts/contract.js';
import { judge } from '#src/contracts/rules/judge.js';

const shell = (command) => ({ kind: 'shell', command });

t.test('huge and deeply nested commands are refused, and a long file is not', async (t) => {
  for (const command of [
    'a;'.repeat(4_000_000),
    'a;'.repeat(500_000),
    `ls ${'a '.repeat(500_000)}`,
    `${'$('.repeat(20_000)}a${')'.repeat(20_000)}`,
    `${'( '.repeat(20_000)}a${' )'.repeat(20_000)}`,
    '$('.repeat(400_000),
    `${'sudo '.repeat(20_000)}ls`,
    `${'eval '.repeat(20_000)}ls`,
    `${'wrap -- '.repeat(20_000)}ls`,
    `${'wrap -v sudo '.repeat(2000)}ls`,
    `${'for a in 1 2 3; do '.repeat(20)}ls${'; done'.repeat(20)}`,
    `f0() { ls; }; ${Array.from({ length: 22 }, (_, n) => `f${n + 1}() { f${n}; f${n}; f${n}; };`).join(' ')} f22`,
  ])
    t.match(judge(RULES, shell(command))?.reason, /cannot be judged/, command.slice(0, 20));
  t.equal(judge(RULES, shell(`cat > /tmp/a <<'EOF'\n${'rm -rf a\n'.repeat(100_000)}EOF`)), undefined);
});
