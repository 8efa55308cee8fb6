import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const SCRIPT = fileURLToPath(new URL('../../deploy/worker/dispatch.sh', import.meta.url));
const NODE_COMMAND = 'exec oz-runtime dispatch';

/** Has the script post to a listener on loopback, since a build of busybox may lack any of the parts that it needs. */
async function scriptWorksHere(): Promise<boolean> {
  const listener = createServer((request, response) => request.resume().on('end', () => response.end()));
  try {
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    const env = {
      PATH: process.env.PATH,
      OZ_DISPATCH_URL: `http://127.0.0.1:${(listener.address() as AddressInfo).port}/`,
      OZ_DISPATCH_TIMEOUT_SECS: '1',
    };
    const trial = promisify(execFile)('sh', [SCRIPT], { env, timeout: 5000 });
    trial.child.stdin?.on('error', () => undefined).end('{}');
    await trial;
    return true;
  } catch {
    return false;
  } finally {
    listener.close().closeAllConnections();
  }
}

/**
 * The worker's `dispatch_command` for a server. The script starts faster than Node. But over HTTPS it puts the token in an
 * argument, and a static busybox may resolve names differently from the system.
 */
export async function fastestDispatchCommand({ protocol, hostname }: URL): Promise<string> {
  if (protocol !== 'http:' || !isIP(hostname.replace(/^\[|\]$/g, '')) || !(await scriptWorksHere()))
    return NODE_COMMAND;
  const quoted = `'${SCRIPT.replaceAll("'", "'\\''")}'`;
  // The file may be taken to another machine, and an upgrade may move the script.
  return `test -r ${quoted} && command -v busybox >/dev/null && exec sh ${quoted}; ${NODE_COMMAND}`;
}
