import { type Static, Type } from 'typebox';
import { Value } from 'typebox/value';
import { firstFault } from '../config/fault.js';
import { SettingsSchema } from '../config/schema.js';
import { Count, Flag, Matching, parsed } from '../config/values.js';
import { readYaml } from '../config/yaml-file.js';
import { parseReference } from '../image-names/reference.js';

const { Optional, Partial } = Type;
const { properties: runtime } = SettingsSchema;

const Image = parsed((text) => parseReference(text) && text, 'an image name', {});
const Variable = Type.Object(
  { name: Matching(/^[^=\s\0]+$/, 'a name with no space or ='), value: Optional(Type.String()) },
  { additionalProperties: false },
);
export type Variable = Static<typeof Variable>;

/** What can be carried over from any backend. Where a value goes on unchanged, the runtime's own schema checks it. */
const Backend = Partial(
  Type.Object({
    environment: Type.Array(Variable),
    volumes: runtime.volumes,
    image_pull_policy: runtime.pull_policy,
    sidecar_image: Image,
    sidecar_image_mappings: Type.Record(Type.String(), Image),
  }),
);

const WorkerFile = Partial(
  Type.Object({
    worker_id: Type.String(),
    cleanup: Flag(),
    one_shot: Flag(),
    collect_task_logs: Flag(),
    acp_harnesses: Type.Array(Type.String()),
    max_concurrent_tasks: Count(0, 2 ** 31),
    idle_on_complete: runtime.idle_on_complete,
    backend: Partial(Type.Object({ docker: Backend, direct: Backend, kubernetes: Backend, command: Backend })),
  }),
);
type WorkerFile = Static<typeof WorkerFile>;

export interface Conversion {
  /** What stays in the worker's file, besides its backend. */
  worker: { worker_id?: string; [key: string]: unknown };
  commandEnvironment: Variable[];
  settings: object;
  /** One note for each thing that was changed or left out. */
  notes: string[];
}

const MAX_RUNS = 900;
const RUNNER_SIZE_NOTE =
  "The command backend does not pass on a runner's size. Each run gets 8 GiB of memory, or ¾ of the engine's if that " +
  'is less, and no CPU limit, unless memory, cpus or sizes is set.';
const SET_BY_INIT = /^OZ_(DISPATCH_(URL|AUTH_HEADER)|CANCEL_URL)$/;

const isOn = (text: string): boolean => Value.Decode(Flag(), text);
const looksSecret = ({ name, value = '' }: Variable): boolean =>
  /token|secret|pass|key|credential|auth|cookie|(^|_)(pat|pwd|dsn)(_|$)/i.test(name) || /:\/\/[^/\s]*@/.test(value);

/** The worker treats a null as a missing entry, and an empty string too, unless it is a variable's value. */
function read(path: string): WorkerFile {
  const written = readYaml(path, '--from', { customTags: ['null'], merge: true });
  const file: unknown = JSON.parse(JSON.stringify(written), (key, value: unknown) =>
    value === null || (value === '' && key !== 'value') ? undefined : value,
  );
  if (!Value.Check(WorkerFile, file)) {
    const { field, message } = firstFault(Value.Errors(WorkerFile, file));
    throw new Error(`${path}: ${field} ${message}.`);
  }
  if (!Object.keys(file).some((key) => key in WorkerFile.properties)) {
    throw new Error(`${path} is not a worker's configuration: it has no worker_id or backend.`);
  }
  return file;
}

function unknownKeys(file: WorkerFile): string[] {
  const unknown = (value: object, { properties }: { properties: object }, at: string): string[] =>
    Object.keys(value).flatMap((key) => (key in properties ? [] : at + key));
  const backends = Object.entries(file.backend ?? {}).filter(
    ([name]) => name in WorkerFile.properties.backend.properties,
  );
  return [
    ...unknown(file, WorkerFile, ''),
    ...unknown(file.backend ?? {}, WorkerFile.properties.backend, 'backend.'),
    ...backends.flatMap(([name, backend]) => unknown(backend, Backend, `backend.${name}.`)),
  ].filter((key) => !/^backend\.command\.(dispatch|cancel)_command$/.test(key));
}

/** Splits a worker's file into the part that it still acts on under the command backend, and the runtime's settings. */
export function convertWorkerConfig(path: string, { secrets }: { secrets: boolean }): Conversion {
  const file = read(path);
  const { command, docker, direct, kubernetes } = file.backend ?? {};
  const backend = { ...kubernetes, ...direct, ...docker };
  const notes = unknownKeys(file).map((key) => `${key} was left out: it has no counterpart here, or is misspelt.`);

  const withoutSecret = (variable: Variable): Variable => {
    if (secrets || !variable.value || !looksSecret(variable)) return variable;
    notes.push(`The value of ${variable.name} looks secret, and is not printed. Put it back, or use --out to keep it.`);
    return { name: variable.name };
  };
  const environment = backend.environment?.map(withoutSecret);
  const inherited = environment?.filter(({ value }) => value === undefined).map(({ name }) => name) ?? [];
  if (inherited.length > 0)
    notes.push(`The runtime will not start unless its own environment has ${inherited.join(', ')}.`);

  const limit = Number(file.max_concurrent_tasks ?? 0);
  if (limit === 0)
    notes.push('The worker had no limit. The runtime runs one agent for each 2 GiB, unless max_runs is set.');
  if (limit > MAX_RUNS) notes.push(`max_runs can be ${MAX_RUNS} at most. The rest queue.`);
  const keeps = file.cleanup !== undefined && !isOn(file.cleanup);
  if (keeps) notes.push('"cleanup: false" became keep_failed, which keeps only the sandboxes of failed runs.');
  if (!command) notes.push(RUNNER_SIZE_NOTE);
  if (direct)
    notes.push('Agents will run in Docker. To run them on the machine itself, as before, set "engine: host".');

  const mappings = Object.entries({
    ...(backend.sidecar_image && { 'warpdotdev/warp-agent': backend.sidecar_image }),
    ...backend.sidecar_image_mappings,
  });
  const [misnamed] = mappings.find(([from]) => !parseReference(from)) ?? [];
  if (misnamed !== undefined) throw new Error(`${path}: each key of sidecar_image_mappings must be an image name.`);

  const flag = (text?: string): boolean | undefined => (text === undefined ? undefined : isOn(text));
  const { worker_id, idle_on_complete, one_shot, collect_task_logs, acp_harnesses } = file;
  return {
    worker: {
      ...(worker_id && { worker_id }),
      // The worker still applies this, and lets a task's own timeout win. The runtime's setting would override that.
      idle_on_complete,
      one_shot: flag(one_shot),
      collect_task_logs: flag(collect_task_logs),
      acp_harnesses,
    },
    commandEnvironment: command?.environment?.filter(({ name }) => !SET_BY_INIT.test(name)).map(withoutSecret) ?? [],
    settings: {
      max_runs: Math.min(limit, MAX_RUNS) || undefined,
      keep_failed: keeps ? '24h' : undefined,
      pull_policy: backend.image_pull_policy && Value.Decode(runtime.pull_policy, backend.image_pull_policy),
      image_mappings: mappings.length > 0 ? mappings.map(([from, to]) => ({ from, to })) : undefined,
      environment,
      volumes: backend.volumes,
    },
    notes,
  };
}
