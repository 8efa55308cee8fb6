import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { Document } from 'yaml';
import { localServer } from '../../config/locations.js';
import { isReservedWorkerId } from '../../config/matchers.js';
import { localUrl, routeUrl, serverUrl } from '../client/find-server.js';
import type { Variable } from '../convert-worker-config.js';
import { fastestDispatchCommand } from '../dispatch-command.js';
import { CommandError } from '../exit.js';
import { oneLine, safeJson } from '../render/control-characters.js';

interface Options {
  url?: string;
  workerId?: string;
  from?: string;
  out?: string;
  requireHandoff?: boolean;
  json?: boolean;
}

const COMMENTS: Record<string, string> = {
  worker: ` For Warp's worker: oz-agent-worker --config-file worker.yaml
 Start it with OZ_DISPATCH_AUTH_HEADER="Bearer TOKEN" in its environment,
 where TOKEN is the runtime's dispatch_token.`,
  settings: ' For the runtime: OZ_RUNTIME_CONFIG=settings.yaml oz-runtime serve',
};

const HANDOFF_ONLY = {
  title: 'Hand the work over',
  objective: 'The task is done and its outcome is reported, or the report says what blocks it',
  require_handoff: true,
};
const HANDOFF_HINT =
  'With --require-handoff, the settings get a default_contract under which no agent stops without saying how it went.';

/** The server need not be running: its settings say where it will be. */
async function workerFacingUrl(given: string | undefined): Promise<URL> {
  if (given !== undefined) return serverUrl(given, '--url');
  const { env } = process;
  if (env.OZ_RUNTIME_URL?.trim()) return serverUrl(env.OZ_RUNTIME_URL, 'OZ_RUNTIME_URL');
  const local = await localServer(env);
  const address = (local.listen ?? '127.0.0.1:8080').replace(/^(0\.0\.0\.0|\[::\]):/, '127.0.0.1:');
  return localUrl(local) ?? serverUrl(`${local.tls_cert ? 'https' : 'http'}://${address}`, 'listen');
}

async function commandBackend(url: URL, others: Variable[] = []): Promise<object> {
  const ours: Variable[] = [
    { name: 'OZ_DISPATCH_URL', value: routeUrl(url, '/oz/dispatch').href },
    { name: 'OZ_CANCEL_URL', value: routeUrl(url, '/oz/cancel').href },
    { name: 'OZ_DISPATCH_AUTH_HEADER' },
  ];
  return {
    // The worker kills only the shell that it started. Without exec, a cancelled dispatch would go on retrying.
    dispatch_command: await fastestDispatchCommand(url),
    cancel_command: 'exec oz-runtime cancel',
    dispatch_timeout: '60s',
    environment: [...ours, ...others],
  };
}

function asYaml([name, content]: [string, object]): string {
  const document = new Document(content);
  document.commentBefore = COMMENTS[name] ?? null;
  return document.toString({ lineWidth: 0 });
}

function writeAll(folder: string, files: [string, object][]): void {
  const pathOf = (name: string): string => join(folder, `${name}.yaml`);
  const taken = files.map(([name]) => pathOf(name)).find(existsSync);
  if (taken) throw new Error(`${taken} exists, and nothing was written. Move it, or choose another folder.`);
  mkdirSync(folder, { recursive: true });
  for (const file of files) {
    writeFileSync(pathOf(file[0]), asYaml(file), { flag: 'wx', mode: 0o600 });
    console.error(`Wrote ${pathOf(file[0])}`);
  }
}

export async function init({ url: given, workerId, from, out, requireHandoff, json }: Options): Promise<void> {
  if (workerId?.trim() === '') throw new CommandError('usage', '--worker-id must not be empty.');
  const url = await workerFacingUrl(given);
  const old =
    from === undefined
      ? undefined
      : (await import('../convert-worker-config.js')).convertWorkerConfig(from, { secrets: out !== undefined });
  const worker = {
    worker_id: isReservedWorkerId(hostname()) ? `oz-${hostname()}` : hostname(),
    ...old?.worker,
    ...(workerId && { worker_id: workerId }),
    backend: { command: await commandBackend(url, old?.commandEnvironment) },
  };
  if (isReservedWorkerId(worker.worker_id))
    throw new CommandError('usage', 'The worker refuses an id that starts with "warp". Give another with --worker-id.');
  const settings = requireHandoff ? { ...old?.settings, default_contract: HANDOFF_ONLY } : old?.settings;
  const files = { worker, ...(settings && { settings }) };
  const notes = [...(old?.notes ?? []), ...(requireHandoff ? [] : [HANDOFF_HINT])];

  if (out !== undefined) writeAll(out, Object.entries(files));
  if (json) return console.log(safeJson({ ...(out === undefined && files), notes }));
  if (out === undefined) process.stdout.write(Object.entries(files).map(asYaml).join('---\n'));
  for (const note of notes) console.error(`Note: ${oneLine(note)}`);
}
