import t from 'tap';
import { fakeDocker } from '../../../support/fake-docker.js';

await t.test("under Docker's nftables backend, deny_network is refused with the cause and the fix", async (t) => {
  for (const Driver of ['nftables', 'nftables+firewalld']) {
    const { engine, proxy } = await fakeDocker(t, { info: { FirewallBackend: { Driver } } });
    const shape = { role: 'agent', image: { id: 'task' }, sidecars: [], memory: 2 ** 28, offline: true };
    await t.rejects(engine.sandboxes.create('sandbox', shape, ['true']), {
      message: /deny_network cannot be enforced.*nftables/,
      hint: /"firewall-backend" to "iptables"/,
    });
    t.equal(proxy.count(/^POST/), 0);
  }
});
