import { createRequire } from 'node:module';
import { inspect } from 'node:util';
import debug from 'debug';

// With DEBUG=* dockerode would print registry credentials. This must run before dockerode is loaded.
if (process.env.DEBUG) debug.enable(`${process.env.DEBUG},-modem`);

// dockerode's modem would follow a redirect off the socket and onto the network, with nobody listening for errors.
const fromDockerode = createRequire(createRequire(import.meta.url).resolve('dockerode'));
(fromDockerode('docker-modem/lib/http') as { maxRedirects: number }).maxRedirects = 0;

type BuildRequest = (options: object, ...rest: unknown[]) => void;

/** Stops a modem from walking its agent's sockets to format each request for a debug log, even one that is off. */
export function withoutInspection<Modem extends object>(modem: Modem): Modem {
  const build = (modem as { buildRequest: BuildRequest }).buildRequest.bind(modem);
  const buildRequest: BuildRequest = (options, ...rest) =>
    build(Object.assign(options, { [inspect.custom]: () => 'request' }), ...rest);
  return Object.assign(modem, { buildRequest });
}
