import { contentsOf } from './leaks.js';
import { INSTALL } from './prebuild-rig.js';

/** Unlike `mv`, this fails where the file system cannot rename a folder. */
const RENAME = `node -e 'fs.renameSync("deps", "moved")'`;
const WHERE = 'git rev-parse --abbrev-ref HEAD "@{upstream}" origin/HEAD; git rev-parse HEAD; git status --short';

/**
 * What a prebuild must do on every engine, whether it becomes an image or standbys. The rig's server has had one run of
 * the environment, so that it knows the shape. `inContainer` adds the cases that need files and processes of its own.
 */
export async function prebuildCases(t, rig, { inContainer }) {
  const { forge, h } = rig;

  await t.test('a run finds the repository cloned and set up, and its timeline says so', async (t) => {
    const prebuild = await rig.ready();
    t.match(prebuild, { built_at: /^20/, size_bytes: Number, error: null, log: /Cloning into 'web'[^]*==> Built/ });
    const run = await rig.run('cat version.txt; touch deps/mine; echo mine >version.txt; ' + RENAME);
    t.hasStrict(run, { outcome: 'completed', prebuild: 'web', environment_id: 'E1', printed: 'one\n' });
    t.notMatch(run.log, 'Cloning');
    t.match((await h.events(run.run_id)).find(({ type }) => type === 'prebuild_used').detail, { prebuild: 'web' });
  });

  await t.test("the next run has the newest commit, and none of that run's writes", async (t) => {
    await rig.ready();
    const commit = await forge.commit('web', { 'version.txt': 'two\n', 'gone.txt': '' });
    const run = await rig.run(`cat version.txt; ls deps; ${WHERE}`);
    t.hasStrict(run, { prebuild: 'web', printed: `two\nid\nmain\norigin/main\norigin/main\n${commit}\n` });
  });

  await t.test('a force push, a moved tag and a new default branch are all followed', async (t) => {
    await forge.git('web', 'tag', 'latest');
    await forge.git('web', 'tag', 'dropped');
    await rig.rebuild();
    await forge.git('web', 'branch', '--move', 'main', 'trunk');
    await forge.git('web', 'rm', '--cached', 'gone.txt');
    const commit = await forge.commit('web', { 'version.txt': 'three\n' }, '--amend', '--message=Rewritten');
    await forge.git('web', 'tag', '--force', 'latest');
    await forge.git('web', 'tag', '--delete', 'dropped');
    const run = await rig.run(
      `ls; ${WHERE}; git for-each-ref --format='%(refname:short) %(subject)' refs/heads refs/tags`,
    );
    const printed = `deps\nversion.txt\ntrunk\norigin/trunk\norigin/trunk\n${commit}\ntrunk Rewritten\nlatest Rewritten\n`;
    t.hasStrict(run, { prebuild: 'web', printed });
  });

  await t.test('a run whose token may not read the repository gets a plain sandbox', async (t) => {
    for (const token of [forge.grant('another'), null]) {
      const run = await rig.runWhenReady('cat version.txt', { token });
      t.match(run, { prebuild: null, skipped: /^Cannot update .*web\.git/, outcome: 'failed', log: /Failed to clone/ });
    }
  });

  await t.test("the prebuild's token is nowhere that a run or a reader can look", async (t) => {
    const places = inContainer ? '/workspace /home /root /tmp /etc /dev/shm /proc/[0-9]*/environ' : '..';
    // The pattern must not itself be the token, since the script is among the run's variables.
    const pattern = `${forge.token.slice(0, -1)}[${forge.token.at(-1)}]`;
    const run = await rig.runWhenReady(`grep -rlsa '${pattern}' ${places}; git config remote.origin.url`);
    t.hasStrict(run, { prebuild: 'web', printed: `${rig.prebuild.repos[0]}\n` });
    t.notOk(
      (JSON.stringify(await rig.show()) + h.lines.join() + contentsOf(h.settings.data_dir)).includes(forge.token),
    );
  });

  await t.test(
    "with shared access, the prebuild's token updates the repository, and the agent never has it",
    async (t) => {
      const hook = `printf '#!/bin/sh\\necho "$GITHUB_ACCESS_TOKEN" >>deps/hooked\\n' >.git/hooks/post-checkout`;
      const addHook = `cd web && mkdir -p .git/hooks && ${hook} && chmod +x .git/hooks/post-checkout`;
      const daemon = inContainer
        ? [`node -e 'child_process.spawn("sleep", ["999"], { detached: true }).unref(); process.exit()'`]
        : [];
      await rig.change({ access: 'shared', setup: [INSTALL, addHook, ...daemon, 'echo "It is $GITHUB_ACCESS_TOKEN"'] });
      t.match((await rig.ready()).log, '\nIt is ***\n', 'the log masks it');
      await forge.commit('web', { 'version.txt': 'four\n' });
      const holders = inContainer ? 'grep -lsa "GITHUB_ACCESS_TOKEN=gh[s]" /proc/[0-9]*/environ' : ':';
      const run = await rig.run(`cat version.txt; ls deps; ${holders}; git show HEAD~1:version.txt`, { token: null });
      t.hasStrict(run, { prebuild: 'web', printed: 'four\nid\nthree\n' });
    },
  );

  await t.test('a build that leaves a secret in a file fails, and runs go on without it', async (t) => {
    const file = inContainer ? '"$HOME/.npmrc"' : '.npmrc';
    const write = `echo "_auth=$(printf "me:$GITHUB_ACCESS_TOKEN" | base64 -w0)" >${file}`;
    const prebuild = await rig.change({ access: 'checked', setup: [write] });
    t.match(prebuild, {
      state: 'failed',
      built_at: null,
      error: /left a secret \(GITHUB_ACCESS_TOKEN\) in \S*\.npmrc/,
    });
    const run = await rig.run('cat version.txt');
    t.match(run, { outcome: 'completed', prebuild: null, printed: 'four\n', skipped: /not been built.*left a secret/ });
  });

  await t.test('submodules follow their repository, and a run must be allowed to read each', async (t) => {
    const url = await forge.create('lib', { 'lib.txt': 'old\n' });
    const pin = (commit) => forge.git('web', 'update-index', '--add', '--cacheinfo', `160000,${commit},lib`);
    await pin(await forge.git('lib', 'rev-parse', 'HEAD'));
    await forge.commit('web', { '.gitmodules': `[submodule "lib"]\n\tpath = lib\n\turl = ${url}\n` });
    await rig.change({ setup: ['cd web && { [ -e lib/.git ] || git submodule update --init; }'] });
    const token = forge.grant('web', 'lib');

    await rig.ready();
    await pin(await forge.commit('lib', { 'lib.txt': 'new\n' }));
    await forge.commit('web', { 'version.txt': 'five\n' });
    t.hasStrict(await rig.run('cat lib/lib.txt; git status --short', { token }), { prebuild: 'web', printed: 'new\n' });
    t.match(await rig.runWhenReady('cat lib/lib.txt'), {
      prebuild: null,
      skipped: /^Cannot update/,
      outcome: 'failed',
    });

    await rig.ready();
    await forge.git('web', 'rm', '--cached', 'lib');
    await forge.commit('web', { '.gitmodules': '' });
    const run = await rig.run('ls', { token });
    t.match(run, { prebuild: null, skipped: /submodules have changed/, printed: /^version.txt\n$/ });
    t.match(await rig.runWhenReady('ls'), { prebuild: 'web', printed: /^version.txt\n$/ }, 'it is built again at once');
  });
}

/** What a prebuild must do under contracts. The rig's server needs a `proxy_image`. */
export async function prebuildContractCases(t, rig) {
  const { forge, h } = rig;
  const readOnly = { id: 'ro', description: 'Read', rule: 'read_only' };
  const underContract = async (constraint, script) => {
    const verifier = { checks: [{ id: 'installed', command: 'test -e deps/id' }] };
    const contract = { title: 'Look', objective: 'Look', require_handoff: false, constraints: [constraint], verifier };
    // Where standbys are prepared, the first run shows which shape they need.
    await rig.runWhenReady('true', { contract });
    await rig.ready();
    await forge.commit('web', { 'version.txt': `${script}\n` });
    const run = await rig.run(script, { contract });
    return { ...run, diff: await h.get(`/v1/runs/${run.run_id}/diff`) };
  };

  await t.test("under a contract, neither the set-up nor the update counts as the agent's work", async (t) => {
    await rig.change({ setup: [INSTALL] });
    const looked = await underContract(readOnly, 'git status --short');
    t.hasStrict(looked, { prebuild: 'web', verdict: 'passed', printed: '', diff: '' });
    const wrote = await underContract(readOnly, 'echo more >>version.txt');
    t.match(wrote, { prebuild: 'web', verdict: 'blocked', diff: /\n echo more >>version.txt\n\+more\n$/ });
  });

  await t.test('under deny_network the repository is updated, though the agent cannot reach the forge', async (t) => {
    const script = 'cat version.txt; git fetch 2>/dev/null || echo refused';
    const run = await underContract({ id: 'offline', description: 'Stay in', rule: 'deny_network' }, script);
    t.hasStrict(run, { prebuild: 'web', verdict: 'passed', printed: `${script}\nrefused\n` });
  });
}
