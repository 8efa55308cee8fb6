// The image's health check exits 0 if the server in this container is ready. It runs often, so it imports little.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { dataFolder, URL_FILE } from '../config/locations.js';

try {
  const url = readFileSync(join(dataFolder(process.env.OZ_RUNTIME_DATA_DIR), URL_FILE), 'utf8').trim();
  const { get } = url.startsWith('https:') ? await import('node:https') : await import('node:http');
  // The certificate names the public host, not loopback, and this request carries no token.
  const [response] = (await once(get(`${url}/readyz`, { rejectUnauthorized: false }), 'response')) as [IncomingMessage];
  console.log(await text(response));
  process.exit(response.statusCode === 200 ? 0 : 1);
} catch (error) {
  console.log(`The server does not answer: ${(error as Error).message}`);
  process.exit(1);
}
