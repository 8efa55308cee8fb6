import { once } from 'node:events';
import { connect } from 'node:net';
import { TOKEN } from '../support/harness.js';
import { timed } from './measure.js';

const CONNECTIONS = 32;

let serial = 0;

/** Posts a body over many connections for a time, each time with a new run id, and gives the 2xx answers a second. */
export async function hammer(url, { id, body }, milliseconds, most = Infinity) {
  const { port, pathname } = new URL(url);
  const head = `POST ${pathname} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${TOKEN}\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n`;
  const until = performance.now() + milliseconds;
  let [sent, answered] = [0, 0];
  const connection = async () => {
    const request = Buffer.concat([Buffer.from(head), body]);
    const idEnd = request.indexOf(id) + id.length;
    const socket = connect({ port, host: '127.0.0.1', noDelay: true });
    const next = () => {
      if (performance.now() > until || sent++ >= most) return socket.destroy();
      request.write(String(serial++).padStart(12, '0'), idEnd - 12);
      socket.write(request);
    };
    socket.on('data', (answer) => {
      if (answer.toString('latin1', 0, 5) !== 'HTTP/') return;
      if (answer.toString('latin1', 9, 11) !== '20') throw new Error(`${url} answered ${answer}`);
      answered++;
      next();
    });
    next();
    await once(socket, 'close');
  };
  const elapsed = await timed(() => Promise.all(Array.from({ length: CONNECTIONS }, connection)));
  return (answered / elapsed) * 1000;
}
