import { createRequire } from 'node:module';
import debug from 'debug';

// With DEBUG=* dockerode would print registry credentials. This must run before dockerode is loaded.
if (process.env.DEBUG) debug.enable(`${process.env.DEBUG},-modem`);

// Its modem would follow a redirect off the socket and onto the network, with nobody listening for errors.
const fromDockerode = createRequire(createRequire(import.meta.url).resolve('dockerode'));
(fromDockerode('docker-modem/lib/http') as { maxRedirects: number }).maxRedirects = 0;
