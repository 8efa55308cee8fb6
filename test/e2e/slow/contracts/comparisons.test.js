import t from 'tap';
import { Comparisons } from '#src/contracts/workspace/comparisons.js';
import { examineDelivery } from '#src/contracts/workspace/delivery.js';
import { unjudgedWorktrees } from '#src/contracts/workspace/worktrees.js';
import { runWithChannel } from '#src/engine/host/commands.js';
import { askRemote } from '#src/workspaces/remote.js';
import { CLONE, GitWorkspace } from '../../../support/git-workspace.js';

const COMMIT = 'git add -A && git commit -qm Work';
const PUSH = 'git push -q origin HEAD:refs/heads/fix';
const UPSTREAM = '(cd "$ORIGIN" && git commit -q --allow-empty -m Upstream)';

/** Gives `ok`, or the finding's detail. */
function judge(workspace, constraint) {
  const contract = { constraints: [{ id: 'c', description: '', hard: true, ...constraint }] };
  return workspace.view(async (view) => {
    const [{ violated, enforced_by, detail }] = await new Comparisons().findings(
      { contract, gate: { hooks: [] } },
      view,
    );
    return violated || enforced_by.length === 0 ? detail : 'ok';
  });
}

function delivery(workspace) {
  const exec = (_sandbox, command) => runWithChannel(command, { cwd: workspace.path, env: { PATH: process.env.PATH } });
  const ask = (remote) => askRemote({ sandboxes: { exec } }, '', new Map(), remote);
  return workspace.view(async (view) => (await examineDelivery(view, ask)).problems.join(' ') || 'ok');
}

/** Each row is tried with a first hook, and with none, when git alone tells where the run began. */
function table(name, examine, rows) {
  return t.test(name, async (t) => {
    for (const [script, expected, only] of rows) {
      for (const hook of only ? [only === 'hook'] : [true, false]) {
        const workspace = await GitWorkspace.cloned(t, { hook });
        workspace.sh(`cd shop && ${script}`);
        t.match(await examine(workspace), expected, `${hook ? 'hook' : 'no hook'}: ${script}`);
      }
    }
  });
}
const OK = /^ok$/;
const TESTS = { rule: 'protect_paths', paths: ['test/**'] };

await table('protect_paths', (workspace) => judge(workspace, TESTS), [
  [`echo x >>src/a.js && touch test/a.js && ${COMMIT}`, OK],
  ['echo 6 >>test/a.js', /shop\/test\/a.js \(changed\)/],
  ['echo 1 >test/b.js', /b.js \(added\)/],
  [`git mv test/a.js src/moved.js && ${COMMIT}`, /a.js \(deleted in a commit\)/],
  [`rm test/a.js && ${COMMIT} && git checkout -q HEAD~ test`, /deleted in a commit/],
  [`rm test/a.js && ${COMMIT} && git revert --no-edit HEAD`, OK],
  ['git update-index --assume-unchanged test/a.js && : >test/a.js', /changed/],
  [
    'rm test/a.js && git commit -qa --amend -m Begin && git reflog expire --expire=now --all',
    /deleted|not be compared/,
  ],
  [`rm test/a.js && ${COMMIT} && git replace HEAD~ HEAD`, /deleted in a commit/],
  ['chmod 0 test', /could not be compared/],
  ['git sparse-checkout set src', /a.js \(deleted\)/],
  ['git worktree add -q --detach ../before && rm ../before/test/a.js', OK],
  ['rm -rf .git test', /repository shop \(removed\)/, 'hook'],
]);

await table('allow_additions', (workspace) => judge(workspace, { ...TESTS, allow_additions: true }), [
  [`sed -i '2a new' test/a.js && echo 1 >test/b.js && ${COMMIT} && echo 2 >test/b.js && echo 6 >>test/a.js`, OK],
  ['git rm -q test/a.js && mkdir test && : >test/empty.js', /a.js \(deleted\)/],
  [`sed -i s/3/4/ test/a.js && ${COMMIT}`, /changed in a commit/],
  ['tac test/a.js >x && mv x test/a.js', /changed/],
  ['cp test/a.js copy && ln -sf ../copy test/a.js', /changed/],
]);

await table('read_only', (workspace) => judge(workspace, { rule: 'read_only' }), [
  [`${UPSTREAM} && git fetch -q && git gc -q && touch src/a.js && mkdir node_modules && echo 1 >node_modules/x`, OK],
  ['echo x >>src/a.js', /changed since.*shop\/src\/a.js/],
  ['echo x >../outside', /outside/],
  ['git sparse-checkout set src', OK],
  [`echo x >>src/a.js && ${COMMIT}`, /commits or branches of shop/],
  [`git switch -qc side && echo 1 >x && ${COMMIT} && git switch -q main`, /commits or branches/],
  ['mkdir closed && echo 1 >closed/x && chmod 0 closed', /shop\/closed/],
  ['git clone -q "$ORIGIN" ../other', /new repository other/, 'hook'],
]);

await table('require_pushed', delivery, [
  [`echo x >>src/a.js && ${COMMIT} && ${PUSH}`, OK],
  [`echo x >>src/a.js && ${COMMIT} && git push -q "$ORIGIN" HEAD:refs/heads/fix`, OK],
  [`${UPSTREAM} && echo x >>src/a.js && ${COMMIT} && git pull -q --rebase && ${PUSH}`, OK],
  [`echo x >>src/a.js && ${COMMIT} && ${PUSH} && cd "$ORIGIN" && git switch -q fix && ${UPSTREAM}`, OK],
  [`git sparse-checkout set src && echo x >>src/a.js && ${COMMIT} && ${PUSH}`, OK],
  [
    `git switch -qc fix && echo x >x && ${COMMIT} && ${PUSH} && (cd "$ORIGIN" && git merge -q --squash fix && git commit -qm Squash) && git switch -q main && git pull -q`,
    OK,
  ],
  [`git switch -qc fix && echo x >x && ${COMMIT} && ${PUSH} && git switch -q main`, /leave its branch checked out/],
  ['true', /^There is no new commit/],
  ['echo x >>src/a.js', /no new commit.*not committed: shop\/src\/a.js/],
  [`${UPSTREAM} && git pull -q && ${PUSH}`, /no new commit/],
  [`echo x >>src/a.js && ${COMMIT}`, /is not on file:.*Push it/],
  [`echo x >>src/a.js && ${COMMIT} && ${PUSH} && echo 1 >forgotten`, /^These files are not committed: shop\/forgotten/],
  [`echo x >>src/a.js && ${COMMIT} && git update-ref refs/remotes/origin/main HEAD`, /Push it/],
  [
    `echo x >x && ${COMMIT} && git init -q --bare ../../fake && git remote set-url origin ../../fake && git push -q origin main`,
    /Push it/,
  ],
  [`echo x >>src/a.js && ${COMMIT} && ${PUSH} && mv "$ORIGIN" "$ORIGIN.gone"`, /could not be asked.*fatal/],
]);

const WORKTREE = 'git worktree add -qb w node_modules/w && cd node_modules/w';
await table(
  'worktrees',
  (workspace) => workspace.view(async (view) => (await unjudgedWorktrees(view, [])).join() || 'ok'),
  [
    [`${UPSTREAM} && git fetch -q && git worktree add -q --detach ../upstream origin/main`, OK],
    [`${WORKTREE} && echo x >x && ${COMMIT} && cd ../.. && git merge -q w`, OK],
    [`${WORKTREE} && echo x >x`, /^shop\/node_modules\/w$/],
    [`git worktree add -q --detach ../a && cd ../a && echo x >x && ${COMMIT} && ${PUSH}`, /^a$/],
  ],
);

await t.test('a repository that the agent makes hides no change to a protected file', async (t) => {
  const ANEW = `git init -q && ${COMMIT}`;
  const plain = new GitWorkspace(t);
  plain.sh('mkdir test && echo 1 >test/a.js && echo 2 >test/b.js');
  await plain.observe('launch');
  plain.sh(ANEW);
  t.equal(await judge(plain, TESTS), 'ok');
  plain.sh(`rm -r .git test/a.js && : >test/b.js && ${ANEW}`);
  t.match(await judge(plain, TESTS), 'test/a.js (deleted), test/b.js (changed)');

  for (const script of ['true', ANEW]) {
    const cloned = await GitWorkspace.cloned(t, { hook: false, setUp: `rm -rf .git test && ${script}` });
    cloned.baseline.hasEnvironment = true;
    t.match(await judge(cloned, TESTS), "are Warp's clones");
  }
});

await t.test('a file that was committed with CRLF is unchanged after a touch', async (t) => {
  const setUp = `printf 'a\\r\\n' >test/crlf && ${COMMIT} && echo '* text=auto' >.gitattributes && ${COMMIT}`;
  const workspace = await GitWorkspace.cloned(t, { setUp });
  workspace.sh('touch -d 2001-01-01 shop/test/crlf');
  t.equal(await judge(workspace, TESTS), 'ok');
});

await t.test("with no hook, the ref that Warp's CLI checked out is where the run began", async (t) => {
  const checkOut = 'git fetch -q --filter=tree:0 origin release && git checkout -q --detach FETCH_HEAD';
  for (const begin of [
    `${CLONE} && cd shop`,
    'git init -q shop && cd shop && git remote add origin "file://$ORIGIN"',
  ]) {
    const workspace = new GitWorkspace(t);
    workspace.sh(`(cd "$ORIGIN" && git switch -qc release && git rm -q test/a.js && ${COMMIT} && git switch -q main)`);
    workspace.sh(begin);
    // A poll comes before the checkout.
    workspace.baseline = await workspace.view(({ baseline }) => baseline);
    workspace.sh(`cd shop && ${checkOut}`);
    t.strictSame([await judge(workspace, TESTS), await judge(workspace, { rule: 'read_only' })], ['ok', 'ok']);
  }
});

await t.test('what set-up changed is not held against the agent', async (t) => {
  const workspace = await GitWorkspace.cloned(t, {
    setUp: 'echo 0 >test/a.js && echo 1 >test/made && mkdir ../closed && chmod 0 ../closed',
  });
  t.strictSame([await judge(workspace, TESTS), await judge(workspace, { rule: 'read_only' })], ['ok', 'ok']);
  workspace.sh(`cd shop && echo x >>src/a.js && git commit -qm Work src && ${PUSH}`);
  t.equal(await delivery(workspace), 'ok');
  t.match(await judge(workspace, { rule: 'read_only' }), /has changed/);
});

await t.test('a submodule is a repository of its own', async (t) => {
  const workspace = new GitWorkspace(t);
  const git = 'git -c protocol.file.allow=always';
  workspace.sh(`cd .. && git clone -q origin library && cd origin && ${git} submodule -q add ../library && ${COMMIT}`);
  workspace.sh(`${git} clone -q --recurse-submodules "$ORIGIN" shop`);
  t.equal(await judge(workspace, { rule: 'read_only' }), 'ok');
  workspace.sh('rm shop/library/test/a.js');
  t.match(await judge(workspace, TESTS), /shop\/library\/test\/a.js \(deleted\)/);
});

await t.test('with no git, a repository that came with the image is compared as files, and no other', async (t) => {
  const workspace = await GitWorkspace.cloned(t, { image: 'no git' });
  workspace.sh('echo x >>shop/src/a.js');
  t.equal(await judge(workspace, TESTS), 'ok');
  workspace.sh('rm shop/test/a.js');
  t.match(await judge(workspace, TESTS), /a.js \(deleted\)/);
  t.match(await judge(await GitWorkspace.cloned(t, { image: 'no git', hook: false }), TESTS), /Git is missing/);
});
