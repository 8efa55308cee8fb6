import t from 'tap';
import { contractFaults } from '#src/contracts/contract.js';
import { onlyAddsLines, pathMatcher } from '#src/contracts/workspace/protected-paths.js';
import { baseInReflog } from '#src/workspaces/starting-point.js';

await t.test('a pattern matches in any repository, as people write it', async (t) => {
  for (const [patterns, path, matches] of [
    [['test/**'], 'shop/test/a/b.js', true],
    [['test/**'], 'shop/test/.hidden', true],
    [['test/**'], 'shop/test/a\nb.js', true],
    [['test/**'], 'shop/src/test/a.js', false],
    [['test/**'], 'shop/tests/a.js', false],
    [['test'], 'shop/src/test/a.js', true],
    [[' ./test/ '], 'shop/test/a.js', true],
    [['/test'], 'shop/src/test/a.js', false],
    [['*.test.{js,ts}'], 'shop/src/deep/a.test.ts', true],
    [['/workspace/shop/test'], 'shop/test/a.js', true],
    [['shop/test/*.js'], 'docs/test/a.js', false],
    [['test\\unit'], 'shop/test/unit/a.js', true],
    [['app/(shop)/page.js'], 'shop/app/(shop)/page.js', true],
    [['café/**'], `shop/${Buffer.from('café').toString('latin1')}/a`, true],
    [['test', '!test/snapshots'], 'shop/test/snapshots/a', false],
    [['.'], 'shop/a', true],
    [['docs'], 'docs/index.md', false],
    [['test'], 'outside/test/a.js', true],
  ])
    t.equal(pathMatcher(patterns, ['shop', 'docs'])(path), matches, JSON.stringify([patterns, path]));
});

await t.test('added lines are told from changed ones', async (t) => {
  for (const [before, after, adds] of [
    ['a\nb\n', 'x\na\ny\nb\nz\n', true],
    ['a', 'a\nb\n', true],
    ['', 'a\n', true],
    ['a\nb\n', 'a\r\nb\r\nc\r\n', true],
    ['a\nb\n', 'b\na\n', false],
    ['a\na\n', 'a\n', false],
    ['a', 'ab', false],
    ['a\0\n', 'a\0\nb\n', false],
  ])
    t.equal(onlyAddsLines(before, after), adds, JSON.stringify([before, after]));
});

await t.test('the reflog tells where a run began', async (t) => {
  const [clone, commit] = ['clone: from https://example.com/shop', 'commit: Work'];
  const toRef = 'checkout: moving from main to FETCH_HEAD';
  // Each entry's commit is its index. The run is launched at 100.
  for (const [entries, expected] of [
    [
      [
        [101, clone],
        [102, commit],
      ],
      { base: '0' },
    ],
    [
      [
        [101, clone],
        [101, toRef],
        [102, commit],
      ],
      { base: '1', isRef: true },
    ],
    [
      [
        [101, clone],
        [102, 'checkout: moving from main to fix'],
      ],
      { base: '0' },
    ],
    [
      [
        [101, clone],
        [102, commit],
        [103, toRef],
      ],
      { base: '0' },
    ],
    [
      [
        [101, clone],
        [5, commit],
      ],
      { base: '0' },
    ],
    [
      [
        [1, clone],
        [2, 'pull: Fast-forward'],
        [102, commit],
      ],
      { base: '1' },
    ],
    [
      [
        [101, 'commit (initial): Begin'],
        [102, commit],
      ],
      { base: '0', created: true },
    ],
    [[[102, commit]], undefined],
    [[], undefined],
  ]) {
    const reflog = entries.map(([at, subject], index) => ({ commit: `${index}`, at, subject }));
    t.strictSame(baseInReflog(reflog, { launchedAt: 100, nested: false }), expected, JSON.stringify(entries));
  }
});

await t.test('a constraint that would protect nothing is refused', async (t) => {
  const faultsOf = (constraint) => {
    const contract = {
      title: 'Tests',
      objective: 'They stay',
      constraints: [{ id: 'a', description: 'Keep', ...constraint }],
    };
    return [...contractFaults(contract)].map(({ field }) => field);
  };
  t.strictSame(faultsOf({ rule: 'protect_paths', paths: ['test'], allow_additions: true }), []);
  for (const paths of [undefined, [], ['!test']])
    t.strictSame(faultsOf({ rule: 'protect_paths', ...(paths && { paths }) }), ['constraints[0].paths']);
  t.strictSame(faultsOf({ rule: 'read_only', paths: ['test'] }), ['constraints[0].paths']);
  t.strictSame(faultsOf({ allow_additions: true }), ['constraints[0].allow_additions']);
});
