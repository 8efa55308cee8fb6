import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually.js';
import { send } from './measure.js';

const URL = 'http://127.0.0.1:4646';

const config = (folder) => `
data_dir = "${folder}/data"
bind_addr = "127.0.0.1"
log_level = "ERROR"
disable_update_check = true
advertise {
  http = "127.0.0.1"
  rpc = "127.0.0.1"
  serf = "127.0.0.1"
}
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
server {
  enabled = true
  bootstrap_expect = 1
}
client {
  enabled = true
  network_interface = "lo"
  cpu_total_compute = 100000
  memory_total_mb = 20000
  gc_max_allocs = 10000
  gc_disk_usage_threshold = 100
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,env_hetzner,consul,vault"
    "driver.allowlist" = "docker"
  }
}
plugin "docker" {
  config {
    endpoint = "${process.env.DOCKER_HOST}"
    gc { image = false }
    volumes { enabled = true }
  }
}
`;

/** Nomad as a peer, with a durable one-node server, if it is on PATH and the engine's network is private. */
export async function startNomad() {
  if (spawnSync('nomad', ['version']).error || !process.env.DOCKER_HOST?.includes(process.env.RIG)) {
    console.error('Nomad is left out: it must be on PATH, and the benchmark must run as root.');
    return undefined;
  }
  const folder = mkdtempSync(join(process.env.RIG, 'nomad-'));
  writeFileSync(join(folder, 'nomad.hcl'), config(folder));
  const child = spawn('nomad', ['agent', '-config', join(folder, 'nomad.hcl')], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const get = async (path) => JSON.parse(await send(URL + path));
  const post = (path, body) => send(URL + path, JSON.stringify(body));
  await eventually('Nomad is ready', () =>
    get('/v1/nodes').then(
      ([node]) => node?.Status === 'ready' && node.Drivers.docker?.Healthy,
      () => false,
    ),
  );

  /** A parameterized batch job with a poststop task that reports. `concurrency` of its runs fit in the node's memory. */
  async function register({ image, agentVolume, warpUrl, concurrency }) {
    const task = (Name, command, args, more) => ({
      Name,
      Driver: 'docker',
      Config: {
        image,
        command,
        args,
        mount: [{ type: 'volume', source: agentVolume, target: '/agent', readonly: true }],
      },
      Env: { WARP_SERVER_ROOT_URL: warpUrl, WARP_API_KEY: 'key', WARP_WORKLOAD_TOKEN: 'token', HOME: '/tmp' },
      Resources: { CPU: 10, MemoryMB: Math.floor(20_000 / concurrency / 2) },
      ...more,
    });
    const run = '${NOMAD_META_run_id}';
    const Tasks = [
      task('agent', '/agent/entrypoint.sh', ['agent', 'run', '--task-id', run]),
      task('report', '/agent/opt/warpdotdev/oz-stable/oz', ['harness-support', '--run-id', run, 'report-shutdown'], {
        Lifecycle: { Hook: 'poststop' },
      }),
    ];
    const TaskGroups = [{ Name: 'run', Tasks, EphemeralDisk: { SizeMB: 110 } }];
    await post('/v1/jobs', {
      Job: { ID: 'oz', Type: 'batch', ParameterizedJob: { MetaRequired: ['run_id'] }, TaskGroups },
    });
  }

  return {
    register,
    dispatchUrl: `${URL}/v1/job/oz/dispatch`,
    bodyOf: ({ id, body }) => Buffer.from(JSON.stringify({ Meta: { run_id: id }, Payload: body.toString('base64') })),

    close: () => (child.kill('SIGKILL'), once(child, 'exit')),
  };
}
