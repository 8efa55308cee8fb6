import { execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { docker } from '#src/demo/images.js';
import { image } from './images.js';

// Every address here belongs to a listener that the test has set up, in its own network namespace.
if (!process.env.OWN_ENGINE) throw new Error('This needs a network namespace of its own.');

export const offline = (allow_hosts, ...checks) => ({
  title: 'Offline',
  objective: 'Stay in',
  require_handoff: false,
  constraints: [{ id: 'offline', description: 'No network', rule: 'deny_network', allow_hosts }],
  verifier: { checks },
});

/** An image of busybox and this machine's Node. */
export function nodeImage() {
  const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/\/\S+(?= \()/g);
  const files = Object.fromEntries(libraries.map((path) => [join('lib', path.split('/').at(-1)), readFileSync(path)]));
  const loader = libraries.find((path) => path.includes('/ld-'));
  Object.assign(files, { [loader.slice(1)]: readFileSync(loader), 'bin/node': readFileSync(process.execPath) });
  return image('node', { files, changes: ['ENV LD_LIBRARY_PATH=/lib'] });
}

/** Becomes the resolver of this namespace's host, on loopback as systemd-resolved is. Gives the names asked for. */
export async function standInDns(t, records) {
  const asked = [];
  const server = createSocket('udp4', (query, { address, port }) => {
    const end = query.indexOf(0, 12);
    const name = query
      .toString('latin1', 13, end)
      .replace(/[^\w-]/g, '.')
      .toLowerCase();
    asked.push(name);
    const found = query.readUInt16BE(end + 1) === 1 && records[name];
    const header = [query[0], query[1], 0x81, records[name] ? 0x80 : 0x83, 0, 1, 0, found ? 1 : 0, 0, 0, 0, 0];
    const answer = found ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...found.split('.').map(Number)] : [];
    server.send(Buffer.from([...header, ...query.subarray(12, end + 5), ...answer]), port, address);
  });
  await once(server.bind(53, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  const file = join(process.env.RIG, 'resolv.conf');
  writeFileSync(file, 'nameserver 127.0.0.1\n');
  execFileSync('mount', ['--bind', file, '/etc/resolv.conf']);
  return asked;
}

/** Opens a port on all of the host's addresses. */
export async function openPort(t, answer = (_, reply) => reply.end('open')) {
  const server = createServer(answer).listen(0, '0.0.0.0');
  await once(server, 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return server.address().port;
}

const networkOf = async (sandbox) =>
  Object.entries(JSON.parse(await docker('inspect', sandbox))[0].NetworkSettings.Networks)[0];
export const addressOf = async (sandbox) => (await networkOf(sandbox))[1].IPAddress;
export const gatewayOf = async (sandbox) =>
  JSON.parse(await docker('network', 'inspect', (await networkOf(sandbox))[0]))[0].IPAM.Config[0].Gateway;

/** A command that prints `open`, `403` or `shut`. `-Y off` before the URL ignores the proxy. */
export const fetching = (args) =>
  `{ timeout 20 wget -qO- ${args} 2>&1; echo; echo shut; } | grep -owE 'open|403|shut' | head -n 1`;

/** Runs a command with the agent's own proxy variables. */
export async function asAgent(agent, command) {
  const variables = `until [ -s /tmp/env ]; do sleep 0.05; done; export $(grep -i '^[a-z]*_proxy=' /tmp/env)`;
  return (await agent.sh(`${variables}; ${command}`)).stdout.trim();
}

export async function fetchAll(agent, tries) {
  const output = await asAgent(agent, Object.values(tries).map(fetching).join('; '));
  return Object.fromEntries(Object.keys(tries).map((name, index) => [name, output.split('\n')[index]]));
}
