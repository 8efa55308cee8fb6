import { type Static, type TOptional, type TSchema, type TUnsafe, Type } from 'typebox';

/** A field that may be missing or null. Go writes null for an empty list, map or pointer, and Python passes it on. */
function Maybe<T extends TSchema>(schema: T): TOptional<TUnsafe<Static<T> | null>> {
  const { type } = schema as { type?: string };
  return Type.Optional(Type.Unsafe<Static<T> | null>({ ...schema, type: [type, 'null'] }));
}

const Id = (minLength: number, description: string): ReturnType<typeof Type.String> =>
  Type.String({ minLength, maxLength: 256, pattern: '^[^\\x00-\\x1f\\x7f]*$', description });
const RunId = Id(1, 'The run. A follow-up reuses it.');
const ExecutionId = Maybe(Id(0, 'One dispatch of the run. It may be empty.'));
const WorkerId = Maybe(Id(0, "The worker's name."));
const Version = Maybe(Type.Integer({ minimum: 1, maximum: 1 }));
const Text = Maybe(Type.String());
const Arguments = Type.Array(Type.String(), { minItems: 1, description: "The CLI's arguments, from `agent run` on." });
const Environment = Maybe(
  Type.Unsafe<Record<string, string>>({ type: 'object', additionalProperties: { type: 'string' } }),
);
const ReadWrite = Maybe(Type.Boolean());

const runtimeFields = {
  instance_shape: Maybe(
    Type.Object(
      {
        vcpus: Maybe(Type.Number({ minimum: 0, maximum: 4096 })),
        memory_gb: Maybe(Type.Number({ minimum: 0, maximum: 65_536 })),
      },
      { description: "This run's limits. Zero leaves the server's own." },
    ),
  ),
  contract: Type.Optional(
    Type.Unknown({ description: 'A contract, or the name of a preset such as `fix-and-prove@2`.' }),
  ),
};

export const RawPayload = Type.Object(
  {
    version: Version,
    run_id: RunId,
    execution_id: ExecutionId,
    server_root_url: Text,
    worker_id: WorkerId,
    docker_image: Text,
    base_args: Arguments,
    env: Environment,
    sidecars: Maybe(
      Type.Array(Type.Object({ image: Type.String(), mount_path: Type.String(), read_write: ReadWrite })),
    ),
    task: Maybe(
      Type.Object({
        title: Text,
        task_definition: Maybe(Type.Object({ prompt: Text })),
        owner: Type.Optional(Type.Unknown()),
        agent_config_snapshot: Maybe(Type.Object({ mcp_servers: Type.Optional(Type.Unknown()) })),
      }),
    ),
    ...runtimeFields,
  },
  { title: 'Raw payload', description: 'What the worker gives a dispatch command on its standard input.' },
);

export const StockPayload = Type.Object(
  {
    run: Type.Object({
      run_id: RunId,
      execution_id: ExecutionId,
      image: Text,
      command: Arguments,
      env: Environment,
      mounts: Maybe(Type.Array(Type.Object({ image: Type.String(), path: Type.String(), read_write: ReadWrite }))),
      callback_url: Text,
      metadata: Maybe(Type.Object({ worker_id: WorkerId, payload_version: Version, title: Text, prompt: Text })),
      ...runtimeFields,
    }),
    ...runtimeFields,
  },
  { title: 'Stock payload', description: "What Warp's dispatch.py makes of the raw payload." },
);

export const CancelPayload = Type.Object({
  run_id: RunId,
  execution_id: ExecutionId,
  force: Maybe(Type.Boolean({ description: 'Kill at once, with no time for a snapshot.' })),
});

export type RawPayload = Static<typeof RawPayload>;
export type StockPayload = Static<typeof StockPayload>;

/** Whether a body, valid or not, was meant as the stock shape. */
export function meansStock(body: unknown): body is StockPayload {
  return typeof body === 'object' && body !== null && 'run' in body && !('run_id' in body);
}
