import * as fc from 'fast-check';
import t from 'tap';
import { diffWithin, formatPatch } from '#src/workspaces/diff/patch.js';
import { CLONE, GitWorkspace } from '../../support/git-workspace.js';

/** The id of the tree that a repository's files make, whatever its index holds. */
const TREE = 'export GIT_INDEX_FILE=$(mktemp -u) && git add -A && git write-tree && rm "$GIT_INDEX_FILE"';
const omitted = ({ omissions }) => omissions.map(({ path, why }) => `${path} ${why}`);

function assertApplies(t, workspace, diff, name) {
  const applied = workspace.sh(
    `cd .. && rm -rf copy && git clone -q origin copy && cd copy && git apply && ${TREE}`,
    formatPatch(diff),
  );
  t.equal(applied, workspace.sh(`cd shop && ${TREE}`), name);
}

const EDITS = [
  'echo more >>src/a.js',
  'sed -i 15d src/a.js',
  "printf 'no newline' >>test/a.js",
  'rm test/a.js',
  'mv src/a.js "src/b c.js"',
  'chmod +x src/a.js',
  'ln -sf ../.gitignore src/a.js',
  'rm -r test && echo file >test',
  'rm src/a.js && mkdir src/a.js && echo inner >src/a.js/inner',
  ': >empty',
  "printf 'a\\r\\nb\\r\\n' >crlf",
  "printf 'caf\\351\\n' >latin",
  "printf 'a\\0b%0300d' 7 >>data.bin",
  "printf '\\0' >>test/a.js",
  `printf 'diff --git a/x b/x\\n@@ -1 +1 @@\\n-- \\n' >"$(printf -- '-é "\\t\\n\\377')"`,
  "echo '*.js -diff' >.gitattributes",
  'mkdir -p node_modules && echo 1 >node_modules/x',
  'git add -A',
  'git add -A && git commit -qm Work',
];

await t.test('any mix of commits, edits and new files gives a patch that makes the same tree', async (t) => {
  const cases = await fc.sample(fc.shuffledSubarray(EDITS, { minLength: 4 }), { seed: 15, numRuns: 12 });
  for (const [index, edits] of cases.entries()) {
    const image = ['dash', 'bash', 'busybox'][index % 3];
    const workspace = await GitWorkspace.cloned(t, { image, hook: index % 2 === 0 });
    workspace.sh(`cd shop; echo first >first; ${edits.map((edit) => `(${edit}) || true`).join('\n')}`);
    const diff = await workspace.diff();
    t.strictSame(omitted(diff), []);
    assertApplies(t, workspace, diff, edits.join('; '));
  }
});

await t.test('what set-up changed is not in the diff, and nothing at all gives an empty patch', async (t) => {
  const workspace = await GitWorkspace.cloned(t, { setUp: 'echo 1 >lock && echo x >>src/a.js' });
  t.equal(formatPatch(await workspace.diff()).length, 0);
});

await t.test('with several folders the patch is for the workspace, and one repository can be had alone', async (t) => {
  const workspace = await GitWorkspace.cloned(t, { setUp: 'git clone -q "$ORIGIN" ../docs' });
  workspace.sh(`echo x >>shop/src/a.js; rm docs/test/a.js; printf 'a\\nb' >notes; printf '\\0a' >data; ln -s notes link
    git init -q made && cd made && echo 1 >one && git add . && git commit -qm One && echo 2 >two`);
  const diff = await workspace.diff();
  workspace.sh(`mkdir ../all && cd ../all && ${CLONE} && git clone -q "$ORIGIN" docs && git apply`, formatPatch(diff));
  t.equal(workspace.sh('diff -r --no-dereference -x .git -x test . ../all; test ! -e ../all/docs/test/a.js'), '');
  assertApplies(t, workspace, diffWithin(diff, 'shop'), 'one repository');
});

await t.test('secrets are masked in lines and names, and a binary file that has one is left out', async (t) => {
  const secrets = ['ghs_0123456789', 'second-line-of-a-key'];
  const workspace = await GitWorkspace.cloned(t);
  workspace.sh(`cd shop; printf 'a ${secrets[0]}\\n${secrets[1]}\\n' >.env; printf '\\0${secrets[0]}' >db
    echo 1 >${secrets[0]}; git add db; git commit -qm Add`);
  const diff = await workspace.diff({ secrets });
  t.notMatch(JSON.stringify(diff), /ghs_|second-line/);
  t.strictSame(omitted(diff), ['shop/db secret']);
  t.equal(
    workspace.sh('cd .. && git clone -q origin copy && cd copy && git apply && cat .env', formatPatch(diff)),
    'a ***\n***\n',
  );
});

await t.test('past its limits a diff keeps the edits, says what it left out, and still applies', async (t) => {
  const workspace = await GitWorkspace.cloned(t);
  workspace.sh(`cd shop; seq 9000 >committed; git add .; git commit -qm Big; seq 9000 >big; echo x >>src/a.js
    mkdir -p build/out; for n in $(seq 40); do seq 500 >build/out/$n; done; echo new >src/new.js`);
  const diff = await workspace.diff({ limit: 40_000 });
  const patch = formatPatch(diff);
  t.equal(diff.files.length + diff.omissions.length, 44);
  t.match(String(patch), /^# shop\/big is left out, because it is over a quarter of diff_limit\.$/m);
  t.match(
    omitted(diff).join(),
    /shop\/build\/out\/\d+ over_limit.*shop\/committed too_large|committed too_large.*over_limit/,
  );
  t.equal(
    workspace.sh('cd .. && git clone -q origin copy && cd copy && git apply && tail -qn1 src/*', patch),
    'x\nnew\n',
  );
});

await t.test('work that a patch cannot hold is named', async (t) => {
  const workspace = new GitWorkspace(t);
  workspace.sh('echo 1 >edited; echo 1 >removed; echo 1 >kept');
  await workspace.observe('launch');
  workspace.sh(`echo 2 >edited; rm removed; ${CLONE}; cd shop; git switch -qc side; echo 1 >side; git add .
    git commit -qm Side; git switch -q main; echo x >>src/a.js; git stash -q; echo 1 >closed; chmod 0 closed`);
  t.strictSame(omitted(await workspace.diff()).sort(), [
    'edited no_original',
    'removed no_original',
    'shop/.git/refs/heads/side other_branch',
    'shop/.git/refs/stash other_branch',
    'shop/closed unreadable',
  ]);
});

await t.test('so are a commit on a detached HEAD, a moved submodule and a file behind a filter', async (t) => {
  const setUp = 'git -c protocol.file.allow=always submodule -q add "$ORIGIN" lib && git commit -qm Lib';
  const workspace = await GitWorkspace.cloned(t, { setUp });
  workspace.sh(`cd shop; git checkout -q --detach; echo 1 >lost; git add .; git commit -qm Lost; git checkout -q main
    (cd "$ORIGIN" && echo 1 >more && git add . && git commit -qm More); git -C lib pull -q; git commit -qam Bump
    git config filter.big.clean sha256sum; mkdir -p .git/info; echo '*.bin filter=big' >.git/info/attributes; echo 1 >model.bin`);
  const diff = await workspace.diff();
  t.match(omitted(diff), [/^shop\/.git\/\w{40} other_branch$/, 'shop/lib submodule', 'shop/model.bin filtered']);
  t.strictSame(
    diff.files.map(({ path }) => path),
    ['shop/model.bin'],
  );
});

await t.test(
  'a sparse checkout deletes nothing, and work in an ignored worktree gives a patch for a clone',
  async (t) => {
    const workspace = await GitWorkspace.cloned(t);
    workspace.sh(`cd shop; git worktree add -q --detach node_modules/w; git sparse-checkout set src; cd node_modules/w
    echo x >>src/a.js; git commit -qam Work; echo new >new`);
    const patch = formatPatch(await workspace.diff());
    t.equal(
      workspace.sh('cd .. && git clone -q origin copy && cd copy && git apply && git status -s', patch),
      ' M src/a.js\n?? new\n',
    );
  },
);
