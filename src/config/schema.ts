import { type StaticDecode, type TArray, type TObject, type TProperties, Type } from 'typebox';
import { PrebuildSchema } from './prebuilds.js';
import {
  Address,
  Choice,
  Count,
  Cpus,
  Duration,
  Flag,
  ImageReference,
  Matching,
  Ranges,
  Size,
  StrictObject,
  Text,
} from './values.js';

const { Optional } = Type;
const MiB = 2 ** 20;

const List = <P extends TProperties>(properties: P, description: string): TArray<TObject<P>> =>
  Type.Array(StrictObject(properties), { default: [], description });
const Token = (description?: string): ReturnType<typeof Matching> =>
  Matching(/^[\x21-\x7e]+$/, 'printable ASCII with no spaces', description ? { description } : {});

const Image = ImageReference('ubuntu:22.04');
const Metadata = Type.Record(Type.String(), Type.String());

export const SCOPES = ['dispatch', 'metrics', 'read', 'admin'] as const;

/** Every setting. A scalar can also be given as `OZ_RUNTIME_<KEY>`, which wins over the file. */
export const SettingsSchema = StrictObject({
  listen: Address({ default: '127.0.0.1:8080', description: 'The address to serve on.' }),
  tls_cert: Optional(Text({ description: 'A PEM certificate chain. With `tls_key`, the server speaks HTTPS only.' })),
  tls_key: Optional(Text({ description: 'The PEM private key of `tls_cert`.' })),
  token: Optional(Token("The admin's bearer token. Unset, one is made and kept in `token` in the data folder.")),
  read_token: Optional(Token('A token that may only read.')),
  dispatch_token: Optional(Token('A token that may only dispatch and cancel: the one to give the worker.')),
  tokens: List(
    {
      name: Matching(/^[\w.@-]{1,64}$/, 'up to 64 letters, digits and . _ @ -'),
      scope: Choice(SCOPES),
      token: Optional(Token()),
      token_env: Optional(Text()),
      token_file: Optional(Text()),
    },
    'More tokens. Each has a `name`, a `scope`, and one of `token`, `token_env` and `token_file`.',
  ),
  data_dir: Optional(
    Text({ description: "Where the database lives. Unset, `oz-runtime` in the user's state folder." }),
  ),
  key_file: Optional(Text({ description: 'The key that seals secrets. Unset, `seal.key` in the data folder.' })),
  log_level: Choice(['debug', 'info', 'warn', 'error'], { default: 'info', description: "The server's own logging." }),

  engine: Choice(['docker', 'kubernetes', 'host'], {
    default: 'docker',
    description: 'What runs the agents: `docker`, `kubernetes` or `host`.',
  }),
  engine_outage_exit: Optional(
    Duration(1000, {
      description: 'Exit after losing the engine for this long, so that a restart remounts its socket.',
    }),
  ),
  max_runs: Optional(
    Count(1, 10_000, { description: "Agents at once. Unset, one for each 2 GiB of the engine's memory." }),
  ),
  max_launches: Count(1, 64, {
    default: '4',
    description: 'Sandboxes being made at once. As many again may be copying a prebuild.',
  }),
  standbys: Count(0, 32, { default: '2', description: 'Ready sandboxes for each recent shape. `0` turns them off.' }),
  max_standbys: Count(0, 64, { default: '8', description: 'Ready sandboxes over all shapes.' }),
  standby_ttl: Duration(100, { default: '1h', description: 'How long an unused shape keeps standbys and a reporter.' }),
  warm_shapes: List(
    {
      image: Image,
      sidecars: Type.Array(
        StrictObject({
          image: Image,
          mount_path: Matching(/^\/./, 'an absolute path'),
          read_write: Flag({ default: 'false' }),
        }),
        { default: [] },
      ),
      memory: Optional(Size(6 * MiB)),
      cpus: Optional(Cpus()),
    },
    'Shapes that always have standbys: an `image`, its `sidecars`, and perhaps `memory` and `cpus`.',
  ),
  prebuilds: Type.Array(PrebuildSchema, {
    default: [],
    description: 'Environments that are [cloned and set up ahead of their runs](prebuilds.md).',
  }),

  pull_policy: Choice(['always', 'if-not-present', 'never'], {
    default: 'always',
    description: 'When to ask the registry: `always`, `if-not-present` or `never`.',
  }),
  pull_timeout: Duration(100, { default: '1h', description: 'The longest that one pull may take.' }),
  pull_stall_timeout: Duration(100, { default: '5m', description: 'The longest that a pull may show no progress.' }),
  image_mappings: List({ from: Text(), to: Text() }, 'Rewrites of image names, `from` one prefix `to` another.'),
  allowed_images: Type.Array(Text(), {
    default: [],
    description: 'Patterns that a task image and each sidecar must match. Empty, all are allowed.',
  }),
  image_entrypoint: Flag({ default: 'true', description: "Whether the task image's `ENTRYPOINT` wraps the agent." }),

  memory: Optional(Size(6 * MiB, { description: "For each run. Unset, 8 GiB, or ¾ of the engine's if that is less." })),
  cpus: Optional(Cpus({ description: 'For each run. Unset, there is no limit.' })),
  sizes: List(
    { image: Optional(Text()), metadata: Optional(Metadata), memory: Optional(Size(6 * MiB)), cpus: Optional(Cpus()) },
    'The `memory` and `cpus` of runs that match an `image` pattern, `metadata`, or both. The first match wins.',
  ),
  pids: Count(16, 4_194_304, { default: '4096', description: 'Processes and threads in each run.' }),
  shm_size: Size(MiB, { default: '1GiB', description: 'The size of `/dev/shm`.' }),
  disk_quota: Optional(
    Size(MiB, { description: "Caps each run's own files. On overlay2 it needs XFS with `pquota`." }),
  ),
  hardening: Choice(['stock', 'strict'], {
    default: 'stock',
    description: '`strict` drops all capabilities and forbids `sudo`, which breaks images that install packages.',
  }),
  oci_runtime: Optional(Text({ description: "Another of the engine's OCI runtimes, such as `runsc` for gVisor." })),
  network: Optional(
    Text({ description: "An existing network to use as it is, in place of the runtime's own bridge." }),
  ),
  mtu: Optional(Count(576, 65535, { description: "The MTU of the runtime's bridge. Unset, the default bridge's." })),
  blocked_ranges: Ranges({
    default: '169.254.0.0/16',
    description: "Addresses that the firewall keeps runs away from, such as the cloud's metadata service; or `none`.",
  }),
  environment: List(
    {
      name: Matching(/^[^=\0]+$/, 'a name without ='),
      value: Optional(Type.String({ pattern: '^[^\\x00]*$' })),
      secret: Optional(Flag()),
    },
    "Variables for every run and reporter. Without a `value`, a `name` takes the server's own. `secret` says whether it is masked.",
  ),
  volumes: Type.Array(Matching(/^[^:]+:\/[^:]*(:[\w,]+)?$/, 'SOURCE:/TARGET or SOURCE:/TARGET:ro'), {
    default: [],
    description: 'Mounts for every run and reporter, written as for `docker run -v`.',
  }),

  run_timeout: Duration(100, { default: '8h', description: 'From launch. The queue has no time limit.' }),
  cancel_grace: Optional(
    Duration(0, { description: "From SIGTERM to SIGKILL. Unset, 200s, or what the run's snapshot timeouts need." }),
  ),
  idle_on_complete: Optional(
    Duration(0, { description: "How long a finished agent waits for a follow-up. Unset, Warp's choice stands." }),
  ),
  keep_failed: Duration(0, { default: '0', description: 'How long the stopped sandbox of a failed run is kept.' }),

  default_contract: Optional(
    Type.Unknown({
      description: "The [contract](contracts.md) of runs that get no other: a preset's name, or one written out.",
    }),
  ),
  required_contract: Optional(
    Type.Unknown({
      description:
        "A contract that is [added to every run's](contracts.md#which-contract-a-run-gets): a preset's name, or one written out.",
    }),
  ),
  contract_rules: List(
    { image: Optional(Text()), worker_id: Optional(Text()), metadata: Optional(Metadata), contract: Type.Unknown() },
    'The `contract` of runs that match an `image` pattern, a `worker_id` and `metadata`. The first match wins.',
  ),
  public_url: Optional(
    Matching(/^https?:\/\/[^\s@?#/]+\/?$/i, 'an origin such as https://oz.example.com', {
      description:
        'Where people reach this server, for the links to documents and shares. Unset, the address that it listens on.',
    }),
  ),
  keep_blocked: Duration(0, {
    default: '3d',
    description: "How long a blocked run's workspace is kept, to be checked again.",
  }),
  diff_limit: Size(4096, {
    default: '16MiB',
    description:
      'The largest [diff](repositories.md#the-diff) of an execution. A file over a quarter of it is left out.',
  }),
  hook_deadline: Duration(1000, {
    default: '2m',
    description: 'How long a hook waits for an absent runtime before it refuses.',
  }),
  pause_limit: Duration(100, {
    default: '30m',
    description: 'How long an agent that has tried to stop may stay silent before the gate judges its turn.',
  }),

  allowed_hosts: Type.Array(
    Matching(
      /^(\*\.)?[a-z\d.-]{1,253}(:\d{1,5})?$/i,
      'a host with no scheme or path, such as github.com, *.example.com or git.example.com:8443',
    ),
    { default: [], description: 'Hosts that every run under [`deny_network`](network.md) may reach.' },
  ),
  proxy_image: ImageReference('node:26-trixie-slim', {
    default: 'node:26-trixie-slim',
    description: "Any image with Node 26 or later, for `deny_network`'s proxy. Compose uses the runtime's own.",
  }),

  checkpoint_before_risk: Choice(['try', 'require', 'never'], {
    default: 'try',
    description:
      'Whether to take a [checkpoint](checkpoints.md) before a risky operation: `try`, `require` (refuse the operation without one) or `never`.',
  }),
  checkpoint_exclude: Type.Array(Matching(/^(?!\.\.?$)[^/*?[\\\0]+$/, "a folder's name, with no slash or wildcard"), {
    default: ['node_modules', '.venv', '__pycache__', '.tox', '.mypy_cache', '.gradle'],
    description: 'Names of folders that checkpoints leave out and restores leave alone, at any depth.',
  }),
  checkpoint_timeout: Duration(100, { default: '2m', description: 'The longest that one checkpoint may take.' }),
  checkpoint_file_limit: Size(1, { default: '256MiB', description: 'A larger file is left out of checkpoints.' }),
  checkpoint_max_files: Count(1, 2_000_000, {
    default: '200000',
    description: 'A workspace with more files, folders and links gets no checkpoint.',
  }),
  checkpoints_kept: Count(2, 1000, { default: '50', description: 'For each execution. Past it, the oldest go.' }),
  checkpoint_limit: Size(4096, {
    default: '2GiB',
    description: "Each execution's checkpoints together. Past it, the oldest go.",
  }),
  checkpoint_total_limit: Size(4096, {
    default: '20GiB',
    description: 'All checkpoints. Past it, those of the oldest finished executions go.',
  }),

  kubernetes_namespace: Optional(
    Matching(/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/, 'the name of a namespace, in lower case', {
      description: "Where [Kubernetes](kubernetes.md) runs the pods. Unset, the kubeconfig's namespace.",
    }),
  ),
  kubernetes_pod_template: Optional(
    Text({ description: 'A YAML file with the `metadata` and `spec` that every pod starts from.' }),
  ),
  kubernetes_request_percent: Count(1, 100, {
    default: '25',
    description: "How much of a run's `memory` and `cpus` its pod reserves.",
  }),
  kubernetes_schedule_timeout: Duration(1000, {
    default: '10m',
    description: 'How long a pod may wait for room in a quota, and again for a node or a volume.',
  }),
  kubernetes_node_timeout: Duration(0, {
    default: '5m',
    description: 'How long a node may be unreachable before its runs count as lost.',
  }),
  kubernetes_storage_class: Optional(
    Text({ description: "For the workspaces of runs under a contract. Unset, the cluster's default." }),
  ),
  kubernetes_workspace_size: Size(2 ** 20, { default: '20GiB', description: 'The claim for each such workspace.' }),
  kubernetes_helper_image: ImageReference('busybox:musl', {
    default: 'busybox:1.37-musl',
    description: 'An image with a static `/bin/busybox`, which copies sidecars.',
  }),
  kubernetes_image_volumes: Choice(['auto', 'off'], {
    default: 'auto',
    description: '`auto` mounts sidecars as image volumes if a probe shows that those work; `off` always copies.',
  }),
  kubernetes_http_registries: Type.Array(Text(), {
    default: [],
    description: 'Registries, as `HOST:PORT`, that have no TLS. One on loopback needs no entry.',
  }),

  warp_poll_interval: Duration(100, {
    default: '1m',
    description: 'How often Warp is asked about each running agent.',
  }),
  report_timeout: Duration(100, { default: '30s', description: 'The longest that one report to Warp may take.' }),
  report_deadline: Duration(100, { default: '24h', description: 'How long a report is retried.' }),

  log_limit: Size(4096, { default: '64MiB', description: "Each execution's log. Past it, the middle is dropped." }),
  log_total_limit: Size(4096, { default: '10GiB', description: 'All logs. Past it, the oldest finished ones go.' }),
  min_free_space: Size(0, {
    default: '1GiB',
    description:
      'Launches wait while the disk has less than this free. At half of it, a run that is filling the disk is stopped.',
  }),
  retention: Duration(100, { default: '30d', description: 'How long a finished execution and its log are kept.' }),
  image_retention: Duration(100, {
    default: '7d',
    description: 'How long unused pulled images and sidecars are kept.',
  }),
  sweep_interval: Duration(100, { default: '1m', description: 'How often expired and orphaned things are removed.' }),
});

export type WrittenSettings = StaticDecode<typeof SettingsSchema>;
export type Scope = (typeof SCOPES)[number];
