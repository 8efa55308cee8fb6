// Compose runs this in the host's network with the right to change its firewall, so that the runtime needs neither.
import { serveFirewall } from '../server/firewall-service.js';

const path = process.env.OZ_FIREWALL_SOCKET;
if (!path) throw new Error('Set OZ_FIREWALL_SOCKET to the path to listen on.');
serveFirewall(path, () => console.log(`Serving the runtime's firewall rules on ${path}`));
for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => process.exit(0));
