import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import t from 'tap';
import { docker } from '#src/demo/images.js';
import { eventually } from '../../../support/eventually.js';
import { Harness } from '../../../support/harness.js';
import { HookedAgent } from '../../../support/hooked-agent.js';
import { realisticImages } from '../../../support/images.js';

const contract = {
  title: 'Install nothing',
  objective: 'It is done',
  constraints: [{ id: 'frozen', description: 'Install nothing', rule: 'deny_install' }],
};
const smallTmp = `small-tmp-${randomBytes(4).toString('hex')}`;
await docker('volume', 'create', '-o', 'type=tmpfs', '-o', 'device=tmpfs', '-o', 'o=size=1m,mode=1777', smallTmp);
const h = await Harness.start(undefined, {
  shm_size: '1MiB',
  volumes: [`${smallTmp}:/tmp`],
  checkpoint_before_risk: 'require',
  hook_deadline: '1m',
});
t.teardown(async () => {
  await h.close(t.passing());
  await docker('volume', 'rm', smallTmp);
});

const start = (image = h.images.image) => HookedAgent.start(h, { contract, image, script: 'idle' });
const call = (command) =>
  JSON.stringify({ hook_event_name: 'PreToolUse', cwd: '/workspace', tool_name: 'Bash', tool_input: { command } });
const PADDING = `echo '${'é'.repeat(20_000)}'`;

async function fill(agent, folder) {
  await agent.sh(`cat /dev/zero >${folder}/filler`);
  const { status } = await agent.sh(`echo more >${folder}/more`);
  if (status === 0) throw new Error(`${folder} is not full.`);
}

const { root, user } = await realisticImages();
for (const [shell, image] of Object.entries({ busybox: h.images.image, dash: user, bash: root })) {
  await t.test(`with /dev/shm full, hooks in ${shell} are still judged`, async (t) => {
    const agent = await start(image);
    if (shell === 'bash') {
      t.equal((await agent.sh('ln -sf bash /bin/sh')).status, 0);
      // The next relay runs in bash too.
      await h.restart();
    }
    const hook = (words, input) => agent.sh(`/opt/oz-runtime/hook ${words}`, input);
    const decide = (command) => hook('claude decide', call(command));
    const allowed = { status: 0, stderr: '' };
    const blocked = { status: 2, stderr: /deny_install/ };

    await agent.sh('echo Keep this >notes; head -c 1020000 /dev/zero >/dev/shm/filler');
    t.match(await decide(`${PADDING}; npm install left-pad`), blocked, 'the end of a request that only half fits');
    t.hasStrict(await decide(PADDING), allowed);

    for (const folder of ['/dev/shm', '/tmp']) {
      await fill(agent, folder);
      const answers = await Promise.all([decide('npm install left-pad'), decide('ls'), decide('pip install six')]);
      t.match(answers, [blocked, allowed, blocked], `several at once, with ${folder} full`);
      await agent.sh(`echo ${folder} >notes`);
      t.hasStrict(await decide('rm -r /workspace/notes /dev/shm/filler'), allowed, 'a step that needs a checkpoint');
      await agent.sh('rm notes');
      const { checkpoints } = await h.get(`/v1/runs/${agent.id}/checkpoints`);
      const id = Math.max(...checkpoints.map((checkpoint) => checkpoint.id));
      await h.request('POST', `/v1/runs/${agent.id}/checkpoints/${id}/restore`);
      t.equal((await agent.sh('cat notes')).stdout, `${folder}\n`, 'the checkpoint holds the files');
    }

    const content = `${'\\n %s € \x01\x7f\u0081'.repeat(50_000)}.\n\n`;
    t.equal((await hook('document notes', content)).status, 0);
    t.ok((await h.get(`/v1/runs/${agent.id}/documents/notes`)).content === content, 'a document arrives whole');
    t.match(await hook('document notes', Buffer.from([0x41, 0xff, 0x81])), { status: 1, stderr: /must be UTF-8/ });
    t.match(await decide('é'.repeat(5 * 2 ** 20)), { status: 2, stderr: /over 8 MiB/ });

    await h.stop('SIGKILL');
    const waiting = decide('npm install left-pad');
    await eventually('the hook waits', async () => (await agent.sh('ls /dev/shm/gate/r.*/ready')).status === 0);
    await h.boot();
    t.match(await waiting, blocked, 'across a restart');

    t.equal((await agent.bash('rm /dev/shm/filler /tmp/filler')).status, 0);
    t.hasStrict(await decide('ls'), allowed);
    t.equal((await agent.sh('ls /dev/shm/gate /tmp | grep -e ^r[.] -e checkpoint')).stdout, '', 'nothing is left');
  });
}

await t.test('a request that is cut short in its FIFO is dropped, and holds up no other', async (t) => {
  const agent = await start();
  const dyingHook = `cd /dev/shm/gate; name=r.dying.$$; mkdir $name; mkfifo $name/answer; exec 3<>$name/answer
    : >$name/ready; echo $name >bell; read -r _ fifo <&3; printf 'document\\0half\\0\\0Half of' | base64 >$name/$fifo`;
  await agent.hook('SessionStart');
  t.equal((await agent.sh(dyingHook)).status, 0);
  t.equal((await agent.bash('ls')).status, 0);
  t.strictSame((await h.get(`/v1/runs/${agent.id}/documents`)).documents, []);
});

await t.test('the relay answers the hook that a sandbox from before an upgrade has', async (t) => {
  const agent = await start();
  const script = readFileSync(new URL('../../../support/fixtures/hook-without-fifo', import.meta.url));
  await agent.sh('cat >/opt/oz-runtime/hook', script);
  t.match((await agent.bash('npm install left-pad')).refused, /deny_install/);
  await h.restart();
  t.equal((await agent.bash('ls')).status, 0);
});
