import { objectsOf } from '#src/demo/clean-up.js';
import { docker } from '#src/demo/images.js';
import { MiB } from './engine-driver.js';
import { eventually } from './eventually.js';
import { image } from './images.js';

/** The part of the engine suite that needs containers. See engine-suite.js. */
export function containerCases(t, { driver, start, cannot, publish }) {
  const { engine } = driver;
  const take = publish ?? ((_, name) => engine.images.find(name));
  const built = async (name, options) => take(engine, await image(name, options));

  t.test('warns of just what it cannot do', async (t) => {
    const warnings = Object.values(cannot).filter((warning) => warning !== true);
    t.equal(driver.facts.warnings.length, warnings.length, driver.facts.warnings.join(' '));
    for (const warning of warnings) t.match(driver.facts.warnings.map((parts) => parts.join(' ')).join('\n'), warning);
  });

  for (const [user, ids] of Object.entries({ agent: '1234:4321', 1000: '1000:', '1000:agents': '1000:4321' })) {
    t.test(`USER ${user} can write to /workspace, and keeps the image's HOME`, async (t) => {
      const changes = [`USER ${user}`, 'ENV HOME=/tmp/home', 'ENTRYPOINT ["false"]', 'CMD ["unused"]'];
      const shape = { image: await built(`user-${user.replace(':', '-')}`, { changes }) };
      const { stdout } = await driver.run('touch x && echo "$PWD $HOME $(stat -c %u:%g .)"', { shape });
      t.match(stdout, `/workspace /tmp/home ${ids}`);
    });
  }

  t.test('init reaps orphans, and /dev/shm holds 1 GiB', async (t) => {
    // The agent here is `sleep`, which reaps nothing.
    const name = await driver.launch('for i in $(seq 50); do (true &); done; echo made; exec sleep 1000', {
      shape: { memory: 2048 * MiB },
    });
    await driver.prints(name, 'made');
    await eventually('no zombie is left', async () => !/^Z/m.test(await driver.exec(name, 'ps -o stat')));
    t.match(await driver.exec(name, 'df -k /dev/shm'), / 1048576 /);
    t.equal(await driver.exec(name, 'dd if=/dev/zero of=/dev/shm/x bs=1M count=128 && echo written'), 'written\n');
  });

  t.test('processes and CPU are limited', async (t) => {
    const files = 'pids.max pids/pids.max cpu.max cpu/cpu.cfs_quota_us';
    const { stdout } = await driver.run(`cd /sys/fs/cgroup; cat ${files} 2>/dev/null`, { shape: { cpus: 0.5 } });
    t.match(stdout, cannot.limitProcesses ? /^max\n50000\b/ : /^4096\n50000\b/);
  });

  t.test('an agent that passes its memory limit is killed, and the engine says why', async (t) => {
    const { name, exitCode } = await driver.run('exec tail /dev/zero', { shape: { memory: 32 * MiB } });
    t.equal(exitCode, 137);
    if (cannot.seeOom)
      return t.has(await engine.sandboxes.status(name), { oomKilled: false, signalled: false }, 'a bare kill');
    await eventually('the OOM kill is known', async () => {
      await engine.connect();
      return (await engine.sandboxes.status(name)).oomKilled;
    });
  });

  t.test('two sandboxes cannot reach each other', async (t) => {
    const server = await driver.launch('echo reached >index.html; exec httpd -f -p 8000');
    const address = /inet ([\d.]+)/.exec(await driver.exec(server, 'ip -4 addr show eth0'))[1];
    const fetch = `timeout 2 wget -qO- http://${address}:8000/`;
    await eventually('the server answers itself', async () => (await driver.exec(server, fetch)) === 'reached\n');
    t.equal((await driver.run(`${fetch} 2>/dev/null`)).stdout, cannot.isolate ? 'reached\n' : '');
  });

  t.test('a sidecar is unpacked once and never run; a writable one is private; no volume is left', async (t) => {
    const own = await start(t);
    const [tools, task] = await Promise.all([
      built('tools', { busybox: false, files: { 'bin/tool': '#!/bin/sh\necho tool\n', 'etc/data': 'first\n' } }),
      built('volume', { changes: ['VOLUME /data', 'USER agent'] }),
    ]);
    const sidecars = [
      { image: tools, path: '/opt/shared', writable: false },
      { image: tools, path: '/mnt/private', writable: true },
    ];
    const script = `/opt/shared/bin/tool; touch /opt/shared/x 2>&1; cd /mnt/private
      echo "$1" >>new; cat etc/data new`;
    const runs = await Promise.all(
      ['a', 'b'].map((arg) => own.run(script, { shape: { image: task, sidecars }, args: [arg] })),
    );
    t.match(runs[0].stdout, /^tool\n.*Read-only file system\nfirst\na\n$/);
    t.match(runs[1].stdout, /^tool\n.*Read-only file system\nfirst\nb\n$/);
    // The rest is about Docker's volumes.
    if (publish) return;

    const format = '{{range .Mounts}}{{.Name}} {{end}}';
    const mounted = new Set((await docker('inspect', '-f', format, ...runs.map(({ name }) => name))).match(/\S+/g));
    t.equal(mounted.size, 5, 'one shared volume, and two for each run');
    t.notOk(await own.engine.images.forget(tools.id, undefined), 'a volume in use is kept');
    const left = async () => (await docker('volume', 'ls', '-q')).split('\n').filter((name) => mounted.has(name));
    for (const { name } of runs) await own.engine.sandboxes.remove(name);
    await own.engine.sweep();
    t.match((await left()).join(), /^oz-\w+-sidecar-[\w-]+$/);
    t.ok(await own.engine.images.forget(tools.id, undefined));
    t.same([await left(), await objectsOf(own.instance, 'container')], [[], []]);
    await own.engine.purge();
    t.same([await objectsOf(own.instance, 'volume'), await objectsOf(own.instance, 'network')], [[], []]);
  });
}
