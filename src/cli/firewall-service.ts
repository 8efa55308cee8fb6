// Compose runs this in the host's network with the right to change its firewall, so that the runtime needs neither.
// It does one thing for whoever can open its socket: it runs docker/firewall.sh, which checks its own arguments.
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { runScript } from '../engine/docker/firewall/script.js';

const path = process.env.OZ_FIREWALL_SOCKET;
if (!path) throw new Error('Set OZ_FIREWALL_SOCKET to the path to listen on.');

rmSync(path, { force: true });
createServer({ allowHalfOpen: true }, (socket) => {
  let request = '';
  socket.on('error', () => socket.destroy());
  socket.on('data', (chunk) => (request += String(chunk)));
  socket.on('end', () => void runScript(request.split(' ')).then((result) => socket.end(JSON.stringify(result))));
}).listen({ path, writableAll: true }, () => console.log(`Serving the runtime's firewall rules on ${path}`));

for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => process.exit(0));
