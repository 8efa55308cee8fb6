import { posix } from 'node:path';
import { InvalidField } from '../config/fault.js';
import { parseReference } from '../image-names/reference.js';
import { meansStock, type RawPayload, type StockPayload } from './payload.js';

export const LIMITS = {
  body: 8 * 2 ** 20,
  nesting: 128,
  fields: 20_000,
  string: 128 * 1024,
  strings: 2 ** 20,
  count: 10_000,
  sidecars: 16,
};
const LONGEST_PATH = 4096;
const DEFAULT_IMAGE = 'ubuntu:22.04';
const DEFAULT_SERVER = 'https://app.warp.dev';

export interface Sidecar {
  image: string;
  mount_path: string;
  read_write: boolean;
}

/** A raw or a stock payload, in one form. */
export interface Dispatch {
  runId: string;
  executionId: string;
  workerId: string | null;
  serverUrl: string;
  image: string;
  sidecars: Sidecar[];
  args: string[];
  env: [name: string, value: string][];
  mcpServers: unknown;
  title: string;
  prompt: string;
  owner: string | null;
  memory?: number;
  cpus?: number;
  /** The contract as it was sent. It has not been validated yet. */
  contract?: unknown;
}

/** The names by which errors refer to the fields of each payload. */
const RAW_FIELDS = {
  image: 'docker_image',
  args: 'base_args',
  env: 'env',
  sidecars: 'sidecars',
  path: 'mount_path',
  url: 'server_root_url',
};
const STOCK_FIELDS = {
  image: 'run.image',
  args: 'run.command',
  env: 'run.env',
  sidecars: 'run.mounts',
  path: 'path',
  url: 'run.callback_url',
};
type Fields = typeof RAW_FIELDS;

function asRaw({ run, instance_shape, contract }: StockPayload): RawPayload {
  return {
    run_id: run.run_id,
    execution_id: run.execution_id,
    server_root_url: run.callback_url,
    worker_id: run.metadata?.worker_id,
    docker_image: run.image,
    base_args: run.command,
    env: run.env,
    sidecars: run.mounts?.map(({ image, path, read_write }) => ({ image, mount_path: path, read_write })),
    task: { title: run.metadata?.title, task_definition: { prompt: run.metadata?.prompt } },
    instance_shape: instance_shape ?? run.instance_shape,
    contract: contract ?? run.contract,
  };
}

/** Refuses the arguments and variables that `execve` would refuse. Like it, this counts the NUL after each string. */
function checkStrings(args: string[], env: Dispatch['env'], fields: Fields): void {
  let total = 0;
  const check = (text: string, extra: number, field: () => string): void => {
    const size = Buffer.byteLength(text) + extra + 1;
    if (text.includes('\0')) throw new InvalidField(field(), 'must not contain a NUL character');
    if (size > LIMITS.string)
      throw new InvalidField(field(), 'is over the limit of 128 KiB for one variable or argument');
    total += size;
    if (total > LIMITS.strings)
      throw new InvalidField(field(), 'takes the variables and arguments over their joint limit of 1 MiB');
  };
  if (args.length > LIMITS.count) throw new InvalidField(fields.args, 'is over the limit of 10,000 arguments');
  if (env.length > LIMITS.count) throw new InvalidField(fields.env, 'is over the limit of 10,000 variables');
  args.forEach((arg, index) => check(arg, 0, () => `${fields.args}[${index}]`));
  for (const [name, value] of env) {
    const field = (): string => `${fields.env}.${name.replace(/[=\0].*/s, '…').slice(0, 80)}`;
    if (!/^[^=\0]+$/.test(name))
      throw new InvalidField(field(), 'must have a name that is not empty and has no = or NUL');
    check(value, Buffer.byteLength(name) + 1, field);
  }
}

/** The worker also passes MCP servers as arguments, so they have the same limits. Each string is searched for secrets. */
function checkMcpServers(servers: unknown): unknown {
  const field = 'task.agent_config_snapshot.mcp_servers';
  const values = [servers];
  let size = 0;
  for (const value of values) {
    if (typeof value === 'string') size += Buffer.byteLength(value);
    if (size > LIMITS.strings) throw new InvalidField(field, 'is over the limit of 1 MiB');
    if (typeof value !== 'object' || !value) continue;
    const inner: unknown[] = Array.isArray(value) ? value : Object.values(value);
    if (values.length + inner.length > LIMITS.count)
      throw new InvalidField(field, 'is over the limit of 10,000 values');
    values.push(...inner);
  }
  return servers;
}

function checkImage(image: string, field: string, allowed: (image: string) => boolean): string {
  const name = image.trim();
  if (!parseReference(name)) {
    throw new InvalidField(field, 'must be an image reference such as registry.example/team/image:tag, in lower case');
  }
  if (!allowed(name)) throw new InvalidField(field, "matches none of this runtime's allowed_images");
  return name;
}

function readSidecars(payload: RawPayload, fields: Fields, allowed: (image: string) => boolean): Sidecar[] {
  const sidecars = payload.sidecars ?? [];
  if (sidecars.length > LIMITS.sidecars) throw new InvalidField(fields.sidecars, 'is over the limit of 16 sidecars');
  const taken = new Set<string>();
  return sidecars.map(({ image, mount_path, read_write }, index) => {
    const field = `${fields.sidecars}[${index}]`;
    const pathField = `${field}.${fields.path}`;
    if (mount_path.length > LONGEST_PATH) throw new InvalidField(pathField, 'is over the limit of 4,096 characters');
    const path = posix.normalize(mount_path).replace(/\/$/, '');
    if (!/^\/[^\0]{1,1024}$/.test(path) || /^\/(dev|proc|sys)(\/|$)/.test(path)) {
      throw new InvalidField(pathField, 'must be an absolute path, other than / and outside /dev, /proc and /sys');
    }
    if (taken.has(path)) throw new InvalidField(pathField, 'is already the path of another sidecar');
    taken.add(path);
    return { image: checkImage(image, `${field}.image`, allowed), mount_path: path, read_write: read_write ?? false };
  });
}

function readServerUrl(payload: RawPayload, field: string): string {
  const text = payload.server_root_url || payload.env?.WARP_SERVER_ROOT_URL || DEFAULT_SERVER;
  if (text.length > 2048 || !/^https?:\/\/[^\s@?#]+$/i.test(text) || !URL.canParse(text)) {
    throw new InvalidField(field, 'must be an http or https URL with no credentials or query');
  }
  return text.replace(/\/$/, '');
}

function readOwner(owner: unknown): string | null {
  const { Type, Id } = (owner ?? {}) as { Type?: unknown; Id?: unknown };
  if (typeof Type !== 'string' || (typeof Id !== 'number' && typeof Id !== 'string')) return null;
  return `${Type.toLowerCase()}:${Id}`.slice(0, 256);
}

/** Reads a payload that has passed its schema, and checks what a schema cannot. */
export function readDispatch(body: RawPayload | StockPayload, allowed: (image: string) => boolean): Dispatch {
  const [payload, fields] = meansStock(body) ? [asRaw(body), STOCK_FIELDS] : [body, RAW_FIELDS];
  const env = Object.entries(payload.env ?? {});
  checkStrings(payload.base_args, env, fields);
  const { vcpus, memory_gb } = payload.instance_shape ?? {};
  return {
    runId: payload.run_id,
    executionId: payload.execution_id ?? '',
    workerId: payload.worker_id || null,
    serverUrl: readServerUrl(payload, fields.url),
    image: checkImage(payload.docker_image || DEFAULT_IMAGE, fields.image, allowed),
    sidecars: readSidecars(payload, fields, allowed),
    args: payload.base_args,
    env,
    mcpServers: checkMcpServers(payload.task?.agent_config_snapshot?.mcp_servers),
    title: payload.task?.title ?? '',
    prompt: payload.task?.task_definition?.prompt ?? '',
    owner: readOwner(payload.task?.owner),
    memory: memory_gb ? Math.round(memory_gb * 2 ** 30) : undefined,
    cpus: vcpus || undefined,
    contract: payload.contract ?? undefined,
  };
}
