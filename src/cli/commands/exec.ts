import type { Status } from '../../api/routes/server.js';
import { localServer } from '../../config/locations.js';
import { connectForExec, openEngine, settingsForExec } from '../../server/engines.js';
import { peek, sideOptions } from '../beside-server.js';
import { call } from '../client/api.js';
import { findRun } from '../client/runs.js';
import { CommandError } from '../exit.js';
import { statusOf } from '../render/format.js';

async function enter(typed: string, command: string[], wantTty: boolean): Promise<number> {
  const { run_id, executions } = await findRun(typed, {});
  // While a follow-up waits in the queue, it is the older execution that may be stuck.
  const sandbox = executions.find(({ state }) => state === 'running')?.sandbox;
  const [, instance] = /^oz-([^-]+)-/.exec(sandbox ?? '') ?? [];
  if (!sandbox || !instance) {
    throw new Error(`${run_id} has no running agent to enter: it is ${executions.map(statusOf).at(-1)}.`);
  }

  const [server, { data_dir }] = await Promise.all([call<Status>('GET', '/v1/status'), localServer(process.env)]);
  const notes = new Map(peek<[string, string]>(data_dir, 'SELECT name, value FROM meta'));
  const settings = settingsForExec(server.engine.name, data_dir, process.env);
  const engine = await openEngine(
    sideOptions(instance, settings, notes.get('instance') === instance ? notes : undefined),
  );
  const description = await connectForExec(engine);
  if ((await engine.sandboxes.status(sandbox)).state !== 'running') {
    throw new Error(
      `${sandbox} is not running on ${description}. Run this on the server's host, with its DOCKER_HOST.`,
    );
  }

  const { stdin, stdout, stderr } = process;
  const tty = wantTty && stdin.isTTY && stdout.isTTY ? stdout : undefined;
  // The sandbox's own terminal echoes keys, and turns Ctrl-C into a signal.
  if (tty) stdin.setRawMode(true);
  try {
    return await engine.sandboxes.terminal(sandbox, command, { stdin, stdout, stderr, tty });
  } finally {
    if (tty) stdin.setRawMode(false);
    stdin.destroy();
  }
}

export async function exec(typed: string, words: string[], { tty }: { tty: boolean }): Promise<void> {
  const command = words[0] === '--' ? words.slice(1) : words;
  process.exitCode = await enter(typed, command.length > 0 ? command : ['/bin/sh'], tty).catch((error: unknown) => {
    throw new CommandError('cannotExec', (error as Error).message);
  });
}
