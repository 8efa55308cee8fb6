import { rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { FIREWALL_TIMEOUT_MS, runScript, type ScriptResult } from './script.js';

/** Runs the firewall script for whoever can open the socket. The script checks its own arguments. */
export function serveFirewall(path: string, onListening: () => void): void {
  rmSync(path, { force: true });
  createServer({ allowHalfOpen: true }, (socket) => {
    let request = '';
    socket.on('error', () => socket.destroy());
    socket.on('data', (chunk) => (request += String(chunk)));
    socket.on('end', () => void runScript(request.split(' ')).then((result) => socket.end(JSON.stringify(result))));
  }).listen({ path, writableAll: true }, onListening);
}

/** Has the firewall service run the script. Rejects if the service is not there. */
export async function askService(path: string, args: string[]): Promise<ScriptResult> {
  const socket = connect({ path, signal: AbortSignal.timeout(FIREWALL_TIMEOUT_MS) }).end(args.join(' '));
  return JSON.parse(await text(socket)) as ScriptResult;
}
