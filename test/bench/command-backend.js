import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';

const SCRIPTS = fileURLToPath(new URL('../../deploy/worker', import.meta.url));
const { dispatch_command } = parse(readFileSync(`${SCRIPTS}/worker.yaml`, 'utf8')).backend.command;
const COMMAND = dispatch_command.replace('/opt/oz', `'${SCRIPTS}'`);

/** Hands a task over as the worker's command backend does: `sh -c`, with the payload on standard input. */
export async function execute(body, env) {
  const child = spawn('/bin/sh', ['-c', COMMAND], { env, stdio: ['pipe', 'ignore', 'inherit'] });
  child.stdin.on('error', () => undefined).end(body);
  const [status] = await once(child, 'exit');
  if (status !== 0) throw new Error(`The dispatch command exited ${status}.`);
}
