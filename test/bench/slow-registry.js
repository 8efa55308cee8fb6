import { once } from 'node:events';
import { createServer, request } from 'node:http';

/** Another address for the rig's registry, at which each request is delayed. */
export async function slowRegistry(milliseconds) {
  const server = createServer((incoming, outgoing) => {
    setTimeout(() => {
      const { method, headers, url } = incoming;
      incoming
        .pipe(request(`http://${process.env.REGISTRY}${url}`, { method, headers }))
        .on('response', (response) => response.pipe(outgoing.writeHead(response.statusCode, response.headers)))
        .on('error', () => outgoing.destroy());
    }, milliseconds);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { host: `127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
