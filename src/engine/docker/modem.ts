import { createRequire, Module } from 'node:module';
import { inspect } from 'node:util';
import debug from 'debug';
import type DockerModem from 'docker-modem';
import type { Endpoint } from './endpoint.js';

// Only dockerode's modem is loaded, since the rest of it is not used and takes several megabytes.
const require = createRequire(createRequire(import.meta.url).resolve('dockerode'));

// With DEBUG=* the modem would print registry credentials.
if (process.env.DEBUG) debug.enable(`${process.env.DEBUG},-modem`);

// The modem would load an SSH client of several megabytes, although `dockerEndpoint` refuses ssh://.
const sshPath = require.resolve('docker-modem/lib/ssh');
require.cache[sshPath] = Object.assign(new Module(sshPath), { loaded: true });
const Modem = require('docker-modem') as typeof DockerModem;

// The modem would follow a redirect off the socket and onto the network, with nobody listening for errors.
(require('docker-modem/lib/http') as { maxRedirects: number }).maxRedirects = 0;

type BuildRequest = (options: object, ...rest: unknown[]) => void;

/** Stops a modem from walking its agent's sockets to format each request for a debug log, even one that is off. */
function withoutInspection(modem: DockerModem): DockerModem {
  const build = (modem as unknown as { buildRequest: BuildRequest }).buildRequest.bind(modem);
  const buildRequest: BuildRequest = (options, ...rest) =>
    build(Object.assign(options, { [inspect.custom]: () => 'request' }), ...rest);
  return Object.assign(modem, { buildRequest });
}

/** Makes dockerode's HTTP layer for an endpoint, with an agent of its own. */
export function openModem({ options }: Endpoint, keepAlive: boolean): DockerModem {
  const { Agent } = process.getBuiltinModule(options.protocol === 'https' ? 'node:https' : 'node:http');
  return withoutInspection(new Modem({ ...options, agent: new Agent({ keepAlive, maxFreeSockets: 8 }) }));
}
