import t from 'tap';
import { GitWorkspace } from '../../support/git-workspace.js';

const SET_UP = `git branch topic && mkdir node_modules && echo 1 >node_modules/x && echo 1 >draft && ln -s a link &&
  mkdir ../notes && echo 1 >../notes/todo`;

const KEEPS = {
  'a new time on a file': 'touch src/a.js draft ../notes/todo',
  'a change that is put back': 'echo x >>src/a.js && git checkout -q src/a.js',
  'ignored files': 'echo 2 >node_modules/x && mkdir node_modules/y',
  'packed refs and objects': 'git pack-refs --all && git gc -q',
  'a change to the index alone': 'git add draft && git rm -q --cached test/a.js',
};
const CHANGES = {
  'a tracked file': 'echo x >>src/a.js',
  'the same file again, to the same size': 'sed -i s/x/y/ src/a.js',
  'a new file': 'echo 2 >draft',
  'a mode': 'chmod +x draft',
  "a link's target": 'ln -sfn b link',
  'a deleted file': 'rm test/a.js',
  'a packed branch that is deleted': 'git branch -qD topic',
  'a switch to another branch at the same commit': 'git switch -qc other',
  'a commit': 'git commit -qam More',
  'a file that git is told not to look at': 'git update-index --assume-unchanged src/a.js && echo z >>src/a.js',
  'a file outside the sparse checkout': 'git update-index --skip-worktree .gitignore && echo z >>.gitignore',
  'a file outside any repository': 'echo 2 >../notes/todo',
  'a name with odd bytes': `echo 1 >"$(printf 'a\\n"b\\377')"`,
  'a repository inside the repository': 'git clone -q "$ORIGIN" inner',
  'a file in that repository': 'echo x >>inner/src/a.js',
  'a folder that cannot be read': 'mkdir closed && chmod 0 closed',
  'a file beside that folder': 'echo 3 >draft',
};

for (const image of ['dash', 'bash', 'busybox']) {
  await t.test(`with ${image}, a fingerprint follows contents and refs, and nothing else`, async (t) => {
    const workspace = await GitWorkspace.cloned(t, { image, setUp: SET_UP });
    let last = await workspace.fingerprint();
    for (const [name, script] of Object.entries({ ...KEEPS, ...CHANGES })) {
      workspace.sh(`cd shop && ${script}`);
      const now = await workspace.fingerprint();
      t.ok(now && (now === last) === name in KEEPS, name);
      last = now;
    }
  });
}

await t.test('a workspace in which a change could go unseen has no fingerprint', async (t) => {
  for (const script of [
    'chmod 0 shop/test',
    'mkdir shop/drop && chmod 300 shop/drop',
    'mkdir drop && chmod 300 drop',
  ]) {
    const workspace = await GitWorkspace.cloned(t);
    workspace.sh(script);
    t.equal(await workspace.fingerprint(), null, script);
  }
});

await t.test('with no git, every file counts, and of .git only the refs', async (t) => {
  const workspace = await GitWorkspace.cloned(t, { image: 'no git' });
  const first = await workspace.fingerprint();
  workspace.sh('cd shop && touch src/a.js && git status');
  t.equal(await workspace.fingerprint(), first);
  workspace.sh('cd shop && git branch topic');
  const second = await workspace.fingerprint();
  workspace.sh('echo x >>shop/src/a.js');
  t.equal(new Set([first, second, await workspace.fingerprint(), null]).size, 4);
});

await t.test('looking at a repository writes nothing to it', async (t) => {
  const workspace = await GitWorkspace.cloned(t);
  workspace.sh('cd shop && touch test/a.js && echo x >>src/a.js && echo new >new');
  const list = () => workspace.sh('find . -type f -printf "%p %s %T@\\n" | grep -v /pack/ | sort');
  const before = list();
  t.equal((await workspace.diff()).files.length, 2);
  t.equal(list(), before);
});
