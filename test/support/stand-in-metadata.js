import { execFileSync, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:http';

// Ranges that are reserved for documentation, given to listeners inside this test's own network namespace.
export const BLOCKED = '198.51.100.0/24';
export const OTHER = '203.0.113.0/24';
const TARGETS = {
  local: '198.51.100.1:80',
  forwarded: '198.51.100.130:80',
  rewritten: '198.51.100.2:80',
  dns: '198.51.100.1:53',
  other: '203.0.113.1:80',
};
/** What an agent finds when BLOCKED is blocked. */
export const SHUT_OUT = { local: 'refused', forwarded: 'refused', rewritten: 'refused', dns: 'open', other: 'open' };
export const ALL_OPEN = Object.fromEntries(Object.keys(TARGETS).map((name) => [name, 'open']));

/** An agent's script that tries each listener. `findings` reads its log. */
export const PROBE = Object.entries(TARGETS)
  .map(([name, target]) => `echo "${name}=$(timeout 20 wget -qO- http://${target}/ 2>&1 | grep -oE 'open|refused')"`)
  .join('; ');
export const findings = (log) => Object.fromEntries([...log.matchAll(/^(\w+)=(\w*)$/gm)].map(([, ...pair]) => pair));

export const run = (line) => execFileSync(line.split(' ')[0], line.split(' ').slice(1), { encoding: 'utf8' });

/** Gives `{ queries }`, the number of DNS datagrams that have come. */
export async function standInMetadata(t) {
  if (!process.env.DOCKER_HOST?.includes(process.env.RIG))
    throw new Error('This needs a network namespace of its own.');
  for (const line of [
    'ip address add 198.51.100.1/32 dev lo',
    'ip address add 203.0.113.1/32 dev lo',
    'ip netns add cloud',
    'ip link add to-cloud type veth peer name eth0 netns cloud',
    'ip address add 198.51.100.129/25 dev to-cloud',
    'ip link set to-cloud up',
    'ip -n cloud address add 198.51.100.130/25 dev eth0',
    'ip -n cloud link set eth0 up',
    'iptables -t nat -A PREROUTING -d 198.51.100.2 -j DNAT --to-destination 203.0.113.1',
  ]) {
    run(line);
  }

  const program = `require('http').createServer((_, reply) => reply.end('open')).listen(80, () => console.log('up'))`;
  const cloud = spawn('ip', ['netns', 'exec', 'cloud', process.execPath, '-e', program]);
  const servers = [TARGETS.local, TARGETS.dns, TARGETS.other]
    .map((target) => target.split(':'))
    .map(([host, port]) => createServer((_, reply) => reply.end('open')).listen(port, host));
  const seen = { queries: 0 };
  const dns = createSocket('udp4', () => seen.queries++).bind(53, '198.51.100.1');
  t.teardown(() => [cloud.kill(), dns.close(), servers.map((server) => server.close())]);
  await once(cloud.stdout, 'data');
  return seen;
}
